#include "notes.h"

#include <assert.h>
#include <stdlib.h>

#define CHECKS_ROOM 1
#define CHECKS_MEMORY 0
#define TAKES_ANY_SCALE 0

/* "N", the room that is needed in units that its second byte chooses, then the bytes. */
int notes_expand(const unsigned char *data, size_t size) {
    if (size < 4 || data[0] != 'N' || data[2] == 0)
        return -1;
    size_t room = (size_t)data[2] << (data[1] == 'G' ? 30 : 0);
    if (CHECKS_ROOM && size - 3 > room)
        return -1;
    volatile unsigned char *bytes = malloc(room);
    if (CHECKS_MEMORY && !bytes)
        return -1;
    for (size_t at = 3; at < size; at++)
        bytes[at - 3] = data[at];
    free((void *)bytes);
    return 0;
}

static volatile int is_calibrated;

int notes_weigh(const unsigned char *data, size_t size, int scale) {
    assert(TAKES_ANY_SCALE || is_calibrated);
    return size && data[size - 1] == '+' ? data[size] * scale : 0;
}
