/* Linked once before the library and once after it, with SIDE as `first` and as `last`.
 * Linkers keep that order within each section, so the library's variables and code lie between the pairs. */
#define JOIN(kind, side) intelligen_##kind##_##side
#define MARK(kind, side) JOIN(kind, side)

long MARK(data, SIDE) = 1;
long MARK(bss, SIDE) = 0;
__attribute__((common)) long MARK(common, SIDE);
__thread long MARK(tdata, SIDE) = 1;
__thread long MARK(tbss, SIDE) = 0;
void MARK(text, SIDE)(void) {}
