#ifndef CHECKSUM_H
#define CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Sums a frame of `words` 16-bit words that starts with "SUM1". Returns 0 for any other. */
uint32_t checksum_frame(const uint8_t *frame, size_t words);

#endif
