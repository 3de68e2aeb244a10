#include "runs.h"

#include <stdlib.h>

struct runs_counter {
    int last;
    unsigned total;
};

long runs_encode(const unsigned char *data, size_t size, unsigned char *out, size_t capacity) {
    size_t written = 0;
    for (size_t at = 0, length; at < size; at += length) {
        for (length = 1; at + length < size && length < 9 && data[at + length] == data[at];)
            length++;
        if (capacity - written < 2)
            return -1;
        out[written++] = length;
        out[written++] = data[at];
    }
    return written;
}

runs_counter *runs_counter_new(void) {
    runs_counter *counter = malloc(sizeof *counter);
    if (counter)
        *counter = (runs_counter){.last = -1};
    return counter;
}

void runs_counter_add(runs_counter *counter, const unsigned char *data, size_t size) {
    for (size_t at = 0; at < size; counter->last = data[at++])
        counter->total += data[at] != counter->last;
}

unsigned runs_counter_total(const runs_counter *counter) { return counter->total; }

int runs_counter_is_empty(const runs_counter *counter) { return !counter->total; }

void runs_counter_free(runs_counter *counter) { free(counter); }

void runs_summarise(const char *text, runs_summary *summary) {
    *summary = (runs_summary){0, 0, text};
    for (size_t length; *text; text += length) {
        for (length = 1; text[length] == *text;)
            length++;
        if (length > summary->longest)
            *summary = (runs_summary){length, *text, text};
    }
}

int runs_kind(const unsigned char *data, size_t size) {
    if (size < 1)
        return 0;
    /* Planted: this reads past the end, where the port returns 0. */
    return data[0] == 'K' ? data[size] : data[0] == 'P';
}

void runs_digest(const unsigned char *data, size_t size, unsigned char out[4]) {
    for (size_t at = 0; at < 4; at++)
        out[at] = at < size ? data[at] : 0;
}
