/* An archive reader whose API is methods, and which reaches files only through its caller. */
#include <stddef.h>

enum { BUNDLE_READ = 0x10, BUNDLE_WRITE = 0x20, BUNDLE_UPDATE = 0x30 };

struct bundle_io {
    void *(*open)(const char *path);
    int (*read)(void *file, void *buffer, int size);
    int (*seek)(void *file, long offset, int whence);
    long (*tell)(void *file);
    void (*copy)(const void *from, void *to, size_t size);
    void *(*aligned_alloc)(void *context, int alignment, int size);
    void (*free)(void *context, void *block);
};

struct bundle_entry {
    struct bundle_entry *next;
    void *file;
    unsigned char offset, size;
};

struct bundle {
    struct bundle_entry *entries;
};

struct bundle_reader {
    struct bundle *(*open)(struct bundle_reader *self, const char *path, int mode);
    int (*extract)(struct bundle_reader *self, struct bundle_entry *entry);
    void (*close)(struct bundle_reader *self, struct bundle *bundle);
};

struct bundle_reader *bundle_reader_new(const struct bundle_io *io);
void bundle_reader_free(struct bundle_reader *reader);
