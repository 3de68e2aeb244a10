/* The library's allocator calls, passed on to libc and recorded by heap/mod.rs.
 * They are in C for its frame pointers, without which a sanitizer's stacks would skip the caller. */
#include "runtime.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

bool intelligen_heap_abandons(void);
bool intelligen_is_callers_block(const void *start);
void intelligen_heap_move(void *old, void *block, size_t size, size_t site);
bool intelligen_heap_resize_invented(void *old, size_t size, void **block);

/* The sanitizer's limit in a campaign. */
#define LARGEST_ALLOCATION (512 << 20)

static bool refused(size_t size) {
    if (size > LARGEST_ALLOCATION && intelligen_is_guarded() && intelligen_heap_abandons())
        intelligen_abandon();
    if (!intelligen_heap_refuses(size))
        return false;
    errno = ENOMEM;
    return true;
}

#define TRACKED(allocation, size) (refused(size) ? NULL : intelligen_heap_add(allocation, size, SITE))

void *REPLACES(malloc)(size_t size) { return TRACKED(malloc(size), size); }
void *REPLACES(calloc)(size_t count, size_t size) { return TRACKED(calloc(count, size), count * size); }
void *REPLACES(valloc)(size_t size) { return TRACKED(valloc(size), size); }
void *REPLACES(memalign)(size_t align, size_t size) { return TRACKED(memalign(align, size), size); }
void *REPLACES(aligned_alloc)(size_t align, size_t size) { return TRACKED(aligned_alloc(align, size), size); }
char *REPLACES(strdup)(const char *text) { return TRACKED(strdup(text), strlen(text) + 1); }
char *REPLACES(strndup)(const char *text, size_t most) { return TRACKED(strndup(text, most), strnlen(text, most) + 1); }
wchar_t *REPLACES(wcsdup)(const wchar_t *text) { return TRACKED(wcsdup(text), (wcslen(text) + 1) * sizeof *text); }

int REPLACES(posix_memalign)(void **block, size_t align, size_t size) {
    int error = refused(size) ? ENOMEM : posix_memalign(block, align, size);
    if (!error)
        intelligen_heap_add(*block, size, SITE);
    return error;
}

void REPLACES(free)(void *block) {
    /* A block that is not on record goes on too, so that a sanitizer sees a double free. */
    if (block && intelligen_heap_remove(block))
        CHECK_FREE(block), free(block);
}

/* A callback may as well be given the library's own memory, which it must not free. */
void intelligen_free_element(void *element) {
    if (intelligen_is_callers_block(element) || intelligen_is_freed(element))
        LAST UNSEEN(free)(element);
}

static inline __attribute__((always_inline)) void *UNSEEN(resize)(void *old, size_t size) {
    void *block;
    if (size && refused(size))
        return NULL;
    if (old && intelligen_heap_resize_invented(old, size, &block))
        return block;
    if (old)
        CHECK_FREE(old);
    intelligen_is_resizing = true;
    block = realloc(old, size);
    intelligen_is_resizing = false;
    if (block || !size)
        intelligen_heap_move(old, block, size, SITE);
    return block;
}

void *REPLACES(realloc)(void *old, size_t size) { return UNSEEN(resize)(old, size); }

void *REPLACES(reallocarray)(void *old, size_t count, size_t size) {
    if (!__builtin_mul_overflow(count, size, &size))
        return UNSEEN(resize)(old, size);
    errno = ENOMEM;
    return NULL;
}

static int UNSEEN(print_to_new)(char **text, const char *format, va_list values) {
    int length = refused(0) ? -1 : vasprintf(text, format, values);
    if (length >= 0)
        intelligen_heap_add(*text, (size_t)length + 1, SITE);
    return length;
}

int REPLACES(vasprintf)(char **text, const char *format, va_list values) { return UNSEEN(print_to_new)(text, format, values); }

int REPLACES(asprintf)(char **text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = UNSEEN(print_to_new)(text, format, values);
    va_end(values);
    return length;
}

/* libc reallocates the caller's block. */
static ssize_t UNSEEN(read_line)(char **line, size_t *size, int end, FILE *stream) {
    char *old = *line;
    size_t old_size = *size;
    intelligen_is_resizing = true;
    ssize_t length = getdelim(line, size, end, stream);
    intelligen_is_resizing = false;
    if (*line != old || *size != old_size)
        intelligen_heap_move(old, *line, *size, SITE);
    return length;
}

ssize_t REPLACES(getline)(char **line, size_t *size, FILE *stream) { return UNSEEN(read_line)(line, size, '\n', stream); }
ssize_t REPLACES(getdelim)(char **line, size_t *size, int end, FILE *stream) { return UNSEEN(read_line)(line, size, end, stream); }
ssize_t REPLACES(__getdelim)(char **line, size_t *size, int end, FILE *stream) { return UNSEEN(read_line)(line, size, end, stream); }

char *REPLACES(realpath)(const char *path, char *buffer) {
    char *resolved = realpath(path, buffer);
    return resolved && !buffer ? intelligen_heap_add(resolved, strlen(resolved) + 1, SITE) : resolved;
}
