#include "checksum.h"

static uint16_t word_at(const uint8_t *frame, size_t index)
{
    return (uint16_t)(frame[2 * index] << 8 | frame[2 * index + 1]);
}

uint32_t checksum_frame(const uint8_t *frame, size_t words)
{
    uint32_t low = 0, high = 0;
    if (words < 3 || frame[0] != 'S' || frame[1] != 'U' || frame[2] != 'M' || frame[3] != '1')
        return 0;
    for (size_t index = 2; index < words; index++) {
        low = (low + word_at(frame, index)) % 65535;
        high = (high + low) % 65535;
    }
    return high << 16 | low;
}
