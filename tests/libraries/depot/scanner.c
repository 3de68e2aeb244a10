#include "depot.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct scanner_state {
    unsigned char last;
    unsigned repeats;
};

int scanner_init(scanner *scanner, size_t struct_size) {
    if (struct_size != sizeof *scanner) return 0;
    memset(scanner, 0, sizeof *scanner);
    scanner->state = calloc(1, sizeof *scanner->state);
    if (!scanner->state) return 0;
    return 1;
}

void scanner_set_prefix(scanner *scanner, const char *prefix) {
    assert(!scanner->prefix);
    scanner->prefix = prefix;
}

/* Copies its input without repeated bytes. */
int scanner_run(scanner *scanner) {
    for (; scanner->avail_in && scanner->avail_out; scanner->avail_in--) {
        unsigned char byte = *scanner->next_in++;
        if (byte == scanner->state->last || (scanner->prefix && strchr(scanner->prefix, byte))) {
            scanner->state->repeats++;
            continue;
        }
        *scanner->next_out++ = scanner->state->last = byte;
        scanner->avail_out--;
    }
    return scanner->avail_in == 0;
}

void scanner_end(scanner *scanner) { free(scanner->state); }
