/* A file is the entries' data, an offset and a size for each entry, their count, and "BN". */
#include "bundle.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct reader {
    struct bundle_reader methods;
    const struct bundle_io *io;
};

static void close_bundle(struct bundle_reader *self, struct bundle *bundle) {
    for (struct bundle_entry *entry = bundle->entries, *next; entry; entry = next) {
        next = entry->next;
        free(entry);
    }
    free(bundle);
}

static struct bundle *open_bundle(struct bundle_reader *self, const char *path, int mode) {
    const struct bundle_io *io = ((struct reader *)self)->io;
    unsigned char end[3], place[2];
    if (mode != BUNDLE_READ && mode != BUNDLE_UPDATE) return NULL;
    void *file = io->open(path);
    if (!file || io->seek(file, -3, SEEK_END) || io->read(file, end, 3) != 3) return NULL;
    if (end[1] != 'B' || end[2] != 'N' || end[0] > 4) return NULL;
    if (io->seek(file, io->tell(file) - 3 - 2 * end[0], SEEK_SET)) return NULL;
    struct bundle *bundle = calloc(1, sizeof *bundle);
    while (bundle && end[0]-- && io->read(file, place, 2) == 2) {
        struct bundle_entry *entry = malloc(sizeof *entry);
        if (!entry) break;
        *entry = (struct bundle_entry){bundle->entries, file};
        io->copy(place, &entry->offset, 2);
        bundle->entries = entry;
    }
    return bundle;
}

static int extract(struct bundle_reader *self, struct bundle_entry *entry) {
    const struct bundle_io *io = ((struct reader *)self)->io;
    unsigned char *window = io->aligned_alloc(NULL, 4096, 8);
    int sum = 0;
    if (window && (uintptr_t)window % 4096 == 0 && !io->seek(entry->file, entry->offset, SEEK_SET)) {
        /* The defect: an entry may be larger than the window. */
        for (int count = io->read(entry->file, window, entry->size); count > 0; count--)
            sum += window[count - 1];
    }
    io->free(NULL, window);
    return sum;
}

struct bundle_reader *bundle_reader_new(const struct bundle_io *io) {
    if (!io->open || !io->read) return NULL;
    struct reader *reader = malloc(sizeof *reader);
    if (!reader) return NULL;
    reader->methods.open = open_bundle;
    reader->methods.extract = extract;
    reader->methods.close = close_bundle;
    reader->io = io;
    return &reader->methods;
}

void bundle_reader_free(struct bundle_reader *reader) { free(reader); }
