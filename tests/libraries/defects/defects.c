#include "defects.h"

#include <stdlib.h>
#include <string.h>

struct archive {
    enum archive_escapes escapes;
    int *index;
    int *first;
    int counts[4];
};

archive *archive_new(void) { return calloc(1, sizeof(archive)); }

void archive_free(archive *archive) {
    if (!archive)
        return;
    free(archive->index);
    free(archive);
}

void archive_set_escapes(archive *archive, enum archive_escapes escapes) { archive->escapes = escapes; }

/* Needs magic bytes: trusts the offset that follows them. */
int archive_parse_header(const unsigned char *data, size_t size) {
    if (size < 7 || memcmp(data, "ARCH\x89\x01", 6) != 0)
        return -1;
    return data[data[6] % 16];
}

/* Needs an option: an escape at the very end is read past. */
int archive_parse_name(archive *archive, const char *data, size_t size) {
    int sum = 0;
    for (size_t at = 0; at < size; at++) {
        if (archive->escapes == ARCHIVE_ESCAPES_BACKSLASH && data[at] == '\\')
            at++;
        sum += data[at];
    }
    return sum;
}

/* Needs a file: trusts the slot that it names. */
int archive_load_file(archive *archive, FILE *file) {
    if (fgetc(file) != 'F')
        return -1;
    int slot = fgetc(file);
    if (slot == EOF)
        return -1;
    return ++archive->counts[slot % 8];
}

/* Needs a read callback: trusts the length that it reads first. */
int archive_load_stream(archive *archive, archive_read_fn read, void *user) {
    unsigned char head[2], name[4];
    if (read(user, head, 2) != 2 || head[0] != 'S')
        return -1;
    archive->counts[0] = (int)read(user, name, head[1]);
    return 0;
}

void archive_build_index(archive *archive) {
    if (archive->index)
        return;
    archive->first = archive->index = calloc(8, sizeof(int));
}

/* Needs an order of calls: leaves `first` dangling. */
void archive_compact(archive *archive) {
    free(archive->index);
    archive->index = NULL;
    archive->counts[0] = 0;
}

int archive_first_entry(const archive *archive) { return archive->first ? *archive->first : -1; }
