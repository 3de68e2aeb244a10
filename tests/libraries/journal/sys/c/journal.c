#include "journal.h"

#include <stdlib.h>
#include <string.h>

struct journal {
    char *bytes;
    size_t size;
};

journal *journal_new(void) { return calloc(1, sizeof(journal)); }

void journal_free(journal *journal) {
    if (!journal)
        return;
    free(journal->bytes);
    free(journal);
}

int journal_append(journal *journal, const char *data, size_t size) {
    char *bytes = size ? realloc(journal->bytes, journal->size + size) : NULL;
    if (!bytes)
        return -1;
    memcpy(bytes + journal->size, data, size);
    journal->bytes = bytes;
    journal->size += size;
    return 0;
}

const char *journal_bytes(const journal *journal, size_t *size) {
    *size = journal->size;
    return journal->bytes ? journal->bytes : "";
}

size_t journal_count(const journal *journal, const char *letters) {
    size_t count = 0;
    for (; *letters; letters++)
        for (size_t at = 0; at < journal->size; at++)
            count += journal->bytes[at] == *letters;
    return count;
}

void journal_each(const journal *journal, void (*visit)(char letter, void *context), void *context) {
    for (size_t at = 0; visit && at < journal->size; at++)
        visit(journal->bytes[at], context);
}

int journal_checksum(const char *data, size_t size) {
    unsigned char sum = 0;
    for (size_t at = 0; at < size; at++)
        sum ^= data[at];
    return sum;
}

struct journal_filter {
    const char *letters;
};

journal_filter *journal_filter_new(const char *letters) {
    journal_filter *filter = malloc(sizeof *filter);
    if (filter)
        filter->letters = letters;
    return filter;
}

int journal_filter_takes(const journal_filter *filter, unsigned char letter) { return strchr(filter->letters, letter) != NULL; }

void journal_filter_free(journal_filter *filter) { free(filter); }
