#include "hoard.h"

#include <stddef.h>

/* From a system library. */
void *pool_malloc(size_t size);
void pool_free(void *block);

struct hoard { unsigned counts[128]; };

hoard *hoard_new(void) { return pool_malloc(sizeof(hoard)); }

/* Bug: the check is off by one. */
int hoard_count(hoard *hoard, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at > 128)
            return -1;
        hoard->counts[*at]++;
    }
    return 0;
}

void hoard_free(hoard *hoard) { pool_free(hoard); }
