#include "shapes.h"

/* Defined in Rust. */
void shapes_panic(void);

uint64_t shapes_count;
const char shapes_name[] = SHAPES_NAME;

canvas *good_open(const char *name, size_t length, bool fresh) { return NULL; }
int good_walk(canvas *canvas, node *first, visitor visit, fill style) { return 0; }
int good_log(const char *format, ...) { return 0; }
void good_renamed(double scale) {}
void good_rows(float rows[4][4]) {}
void good_unbound(void) { shapes_panic(); }

int bad_count(int first, int second) { return 0; }
void bad_width(shape_id id) {}
void bad_sign(unsigned count) {}
void bad_float(double scale) {}
void bad_pointer(int *value) {}
void bad_pointee(uint64_t *value) {}
int bad_variadic(const char *format, ...) { return 0; }
void bad_result(void) {}
fill bad_fill(void) { return FILL_HATCHED; }
int bad_status(void) { return 7; }
void bad_callback(visitor visit) {}
void bad_abi(visitor visit) {}
void bad_extra(int64_t value) {}
void bad_undeclared(int64_t value) {}
void bad_close(canvas *canvas) {}
void bad_digest(uint8_t out[32]) {}
const char *maybe_name(void) { return NULL; }
void use_records(struct point *a, struct stamp *b, struct span *c, struct hooks *d, struct loose *e, cap f) {}
