/* A library with five defects, each of which needs something else from a harness. */
#ifndef DEFECTS_H
#define DEFECTS_H
#include <stddef.h>
#include <stdio.h>

typedef struct archive archive;

enum archive_escapes { ARCHIVE_ESCAPES_NONE, ARCHIVE_ESCAPES_PERCENT, ARCHIVE_ESCAPES_BACKSLASH };

/* Fills `buffer` with up to `size` bytes, and says how many. */
typedef size_t (*archive_read_fn)(void *user, void *buffer, size_t size);

archive *archive_new(void);
void archive_free(archive *archive);
void archive_set_escapes(archive *archive, enum archive_escapes escapes);

int archive_parse_header(const unsigned char *data, size_t size);
int archive_parse_name(archive *archive, const char *data, size_t size);
int archive_load_file(archive *archive, FILE *file);
int archive_load_stream(archive *archive, archive_read_fn read, void *user);

/* These may be called in any order. */
void archive_build_index(archive *archive);
void archive_compact(archive *archive);
int archive_first_entry(const archive *archive);

#endif
