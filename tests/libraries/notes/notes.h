/* Faults that come and go with the switches at the top of notes.c. */
#include <stddef.h>

int notes_expand(const unsigned char *data, size_t size);
int notes_weigh(const unsigned char *data, size_t size, int scale);
