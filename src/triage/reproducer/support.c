static long allocations_until_failure;
#define FAILS (allocations_until_failure > 0 && --allocations_until_failure == 0)
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
char *__real_strdup(const char *), *__real_strndup(const char *, size_t);
void *__wrap_malloc(size_t n) { return FAILS ? NULL : __real_malloc(n); }
void *__wrap_calloc(size_t n, size_t m) { return FAILS ? NULL : __real_calloc(n, m); }
void *__wrap_realloc(void *p, size_t n) { return FAILS ? NULL : __real_realloc(p, n); }
char *__wrap_strdup(const char *s) { return FAILS ? NULL : __real_strdup(s); }
char *__wrap_strndup(const char *s, size_t n) { return FAILS ? NULL : __real_strndup(s, n); }
#define calloc __real_calloc /* Only the library's allocations count. */

static void repeat_at(char *to, const void *data, size_t length, size_t times) {
    for (; times; times--, to += length) memcpy(to, data, length);
}

static char *file_named(char *name, const void *data, size_t length) {
    FILE *file = fopen(name, "wb");
    fwrite(data, 1, length, file);
    fclose(file);
    return name;
}

static const char *source_data;

static size_t source_left;

static void set_source(const char *data, size_t length) {
    source_data = data;
    source_left = length;
}

static size_t intelligen_read(void *buffer, size_t size) {
    size_t count = size < source_left ? size : source_left;
    if (count) memcpy(buffer, source_data, count);
    source_data += count;
    source_left -= count;
    return count;
}

__attribute__((noreturn)) static void intelligen_abandon(void) { _Exit(0); }

/* Old pointers on the stack would hide the leak. */
static void wipe_stack(void) __attribute__((no_sanitize("address"))) {
    volatile char stack[1 << 15];
    for (size_t at = 0; at < sizeof stack; at++) stack[at] = 0;
}
