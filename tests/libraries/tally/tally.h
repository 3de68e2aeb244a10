/* Adds up the fields of a line. */
#include <stddef.h>

long tally_line(const char *text, size_t size);
int tally_scale(int value, int percent);
void tally_debug_dump(const char *text);
