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

static struct source_file { char *data; size_t length, position; } source_files[64];

static struct source_file *source_file = source_files;

static void set_source(const char *data, size_t length) {
    source_file = source_files;
    free(source_file->data);
    *source_file = (struct source_file){(char *)memcpy(calloc(1, length + (1 << 20)), data, length), length, 0};
}

static size_t intelligen_open(const char *name) {
    static size_t handle;
    if (handle == 63) return 0;
    struct source_file *opened = &source_files[++handle];
    FILE *file = name && !strncmp(name, "input", 5) ? fopen(name, "rb") : NULL;
    opened->length = !file ? source_files->length : (fseek(file, 0, SEEK_END), ftell(file));
    opened->data = (char *)calloc(1, opened->length + (1 << 20));
    if (file) rewind(file), fread(opened->data, 1, opened->length, file), fclose(file);
    else if (opened->length) memcpy(opened->data, source_files->data, opened->length);
    return handle;
}

static void intelligen_select(size_t handle) {
    source_file = &source_files[handle < 64 && source_files[handle].data ? handle : 0];
}

static size_t intelligen_read(void *buffer, size_t size) {
    size_t left = source_file->position < source_file->length ? source_file->length - source_file->position : 0;
    size_t count = size < left ? size : left;
    if (count) memcpy(buffer, source_file->data + source_file->position, count);
    source_file->position += count;
    return count;
}

static void intelligen_write(const void *data, size_t size) {
    size_t start = source_file->position, end = source_file->position += size;
    if (start >= end || end > 1 << 20) return;
    if (!source_file->data) source_file->data = (char *)calloc(1, 1 << 20);
    memcpy(source_file->data + start, data, size);
    if (end > source_file->length) source_file->length = end;
}

static int64_t intelligen_seek(int64_t offset, int whence) {
    size_t base[] = {0, source_file->position, source_file->length};
    int64_t position = whence >= 0 && whence <= 2 ? (int64_t)(base[whence] + offset) : -1;
    return position < 0 ? -1 : (int64_t)(source_file->position = position);
}

static int64_t intelligen_length(void) { return source_file->length; }

__attribute__((noreturn)) static void intelligen_abandon(void) { _Exit(0); }

/* Old pointers on the stack would hide the leak. */
static void wipe_stack(void) __attribute__((no_sanitize("address"))) {
    volatile char stack[1 << 15];
    for (size_t at = 0; at < sizeof stack; at++) stack[at] = 0;
}

static void intelligen_use_bytes(const void *start, int64_t size) {
    static volatile int zeros;
    for (int64_t at = 0; start && at < size; at++)
        if (!((const char *)start)[at]) zeros++;
}

static void intelligen_use_text(const void *text) { intelligen_use_bytes(text, text ? strlen((const char *)text) + 1 : 0); }

static void intelligen_use_output(const void *start, int64_t size) { intelligen_use_bytes(start, size); }

struct intelligen_bytes { unsigned char *start; size_t size; };

static void intelligen_copy(struct intelligen_bytes *copy, const void *start, size_t size) {
    intelligen_use_bytes(start, size);
    *copy = (struct intelligen_bytes){memcpy(calloc(1, size + 1), start, size), size};
}

static void intelligen_show(const char *label, const unsigned char *start, size_t size) {
    fprintf(stderr, start ? "%s %zu bytes, \"" : "%s a failure", label, size);
    for (size_t at = 0; at < size; at++) fprintf(stderr, start[at] >= ' ' && start[at] <= '~' ? "%c" : "\\%03o", start[at]);
    fputs(start ? "\"\n" : "\n", stderr);
}

static void intelligen_expect(const char *kind, const char *property, const void *start, size_t size, const struct intelligen_bytes *actual) {
    if (actual->start && actual->size == size && !memcmp(start, actual->start, size)) return;
    fprintf(stderr, "==0==ERROR: Property: %s: %s\n", kind, property);
    intelligen_show("expected:", start, size);
    intelligen_show("actual:  ", actual->start, actual->size);
    abort();
}

static void intelligen_expect_at_most(const char *kind, const char *property, size_t bound, size_t actual) {
    if (actual <= bound) return;
    fprintf(stderr, "==0==ERROR: Property: %s: %s\nexpected: at most %zu bytes\nactual:   %zu bytes\n", kind, property, bound, actual);
    abort();
}

/* Null while the calls go to the C. */
static void *the_port;

static int intelligen_is_there(const void *start, size_t size) {
    void *__asan_region_is_poisoned(void *, size_t);
    return start && size < 4 << 20 && !__asan_region_is_poisoned((void *)start, size);
}

/* Keeps each value that the C gives, and stops at the first that the port gives otherwise. */
static void intelligen_same_span(const char *label, const void *start, int64_t size) {
    static struct intelligen_bytes from_c[1000];
    static int count[2];
    struct intelligen_bytes *kept = &from_c[count[!the_port]++];
    if (size < 0 || !intelligen_is_there(start, size)) start = "", size = 0;
    if (!the_port) intelligen_copy(kept, start, size);
    if (kept->size == size && (!size || !memcmp(kept->start, start, size))) return;
    fprintf(stderr, "==0==ERROR: Property: port-differs: %s\n", label);
    intelligen_show("C:   ", kept->start, kept->size);
    intelligen_show("port:", (const unsigned char *)start, size);
    abort();
}

static void intelligen_same_number(const char *label, long double number) {
    char text[64];
    intelligen_same_span(label, text, snprintf(text, sizeof text, number == number ? "%.21Lg" : "nan", number));
}

static void intelligen_same_bytes(const void *start, int64_t size) { intelligen_same_span("the bytes that it gives", start, size); }

static void intelligen_same_output(const void *start, int64_t size) { intelligen_same_span("its output", start, size); }

static void intelligen_same_text(const void *text) { intelligen_same_span("the text that it gives", text, text ? strlen((const char *)text) : 0); }

static void intelligen_same_call(const char *function) { fprintf(stderr, "%s has returned from %s\n", the_port ? "The port" : "The C", function); }
