#include "tally.h"

#include <stddef.h>

/* From a system library. */
void *pool_malloc(size_t size);
void pool_free(void *block);

struct tally { unsigned counts[128]; };

tally *tally_new(void) { return pool_malloc(sizeof(tally)); }

/* Bug: the check is off by one. */
int tally_count(tally *tally, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at > 128)
            return -1;
        tally->counts[*at]++;
    }
    return 0;
}

void tally_free(tally *tally) { pool_free(tally); }
