#include "depot.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct item {
    const char *name;
    char *owned_name;
    item *next;
};

struct depot {
    item *first;
    size_t count, limit;
    int level;
    char title[16];
};

struct cursor {
    const item *at;
};

const depot_collation depot_bytewise = {strcmp};
static void *(*allocator)(size_t) = malloc;

void depot_set_allocator(void *(*allocate)(size_t)) { allocator = allocate; }

depot *depot_new(void) {
    depot *made = allocator(sizeof *made);
    if (!made) return NULL;
    *made = (depot){.limit = 20};
    return made;
}

int depot_open(depot **out, const char *title) {
    if (strlen(title) >= sizeof(*out)->title) return -1;
    *out = depot_new();
    if (!*out) return -2;
    strcpy((*out)->title, title);
    return 0;
}

void depot_clear(depot *depot) {
    while (depot->first) {
        item *next = depot->first->next;
        item_free(depot->first);
        depot->first = next;
    }
    depot->count = 0;
}

void depot_free(depot *depot) {
    if (!depot) return;
    depot_clear(depot);
    free(depot);
}

void depot_configure(depot *depot, const struct depot_settings *settings) {
    snprintf(depot->title, sizeof depot->title, "%s", settings->title);
    depot->limit = settings->limit;
    if (settings->strict && settings->level == 5) depot->level = 5;
}

long double depot_weigh(const depot *depot, struct depot_scale scale) {
    return scale.unit == 'k' ? (long double)depot->count * scale.factor : 0;
}

item *item_new(const char *name) {
    item *made = calloc(1, sizeof *made);
    if (made && strlen(name) < 1000) made->name = name;
    else if (made) made->name = "";
    return made;
}

static item *item_copy(const char *name, size_t size) {
    item *made = item_new("");
    if (made) made->name = made->owned_name = strndup(name, size);
    return made;
}

item *item_printf(const char *format, ...) {
    char name[32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return item_copy(name, sizeof name);
}

void item_free(item *item) {
    free(item->owned_name);
    free(item);
}

int depot_add(depot *depot, item *item) {
    if (depot->count >= depot->limit) return -1;
    item->next = depot->first;
    depot->first = item;
    depot->count++;
    return 0;
}

item *depot_find(const depot *depot, const char *name) {
    for (item *at = depot->first; at; at = at->next)
        if (strcmp(at->name, name) == 0) return at;
    return NULL;
}

void depot_sort(depot *depot, enum depot_order order, const depot_collation *rules) {
    static const int signs[DEPOT_ORDER_COUNT] = {0, 1, -1};
    item *first = depot->first, *second = first ? first->next : NULL;
    if (!second || signs[order] * (long)rules->compare(first->name, second->name) <= 0) return;
    first->next = second->next;
    second->next = first;
    depot->first = second;
}

char *depot_describe(const depot *depot) { return strdup(depot->first ? depot->first->name : depot->title); }

cursor *depot_cursor(const depot *depot) {
    cursor *made = malloc(sizeof *made);
    if (made) made->at = depot->first;
    return made;
}

const char *cursor_next(cursor *cursor) {
    const item *at = cursor->at;
    if (!at) return NULL;
    cursor->at = at->next;
    return at->name;
}

void cursor_free(cursor *cursor) { free(cursor); }

int depot_load(depot *depot, const char *data, size_t size, int flags) {
    if (!(flags & DEPOT_LOAD_NO_CHECK) && (size == 0 || data[size - 1] != '\n')) return -1;
    for (size_t start = 0, end; start < size; start = end + 1) {
        for (end = start; !depot_is_separator(data[end]);) end++;
        if (flags & DEPOT_LOAD_TRIM)
            while (start < end && data[start] == ' ') start++;
        item *made = item_copy(data + start, end - start);
        if (!made) return -2;
        if (flags & DEPOT_LOAD_UPPER && made->owned_name[0] >= 'a') made->owned_name[0] -= 32;
        if ((flags & DEPOT_LOAD_UNIQUE && depot_find(depot, made->name)) || depot_add(depot, made)) item_free(made);
    }
    return 0;
}

int depot_load_file(depot *depot, FILE *file) {
    char data[64];
    return depot_load(depot, data, fread(data, 1, sizeof data, file), 0);
}

int depot_load_path(depot *depot, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return -3;
    int result = depot_load_file(depot, file);
    fclose(file);
    return result;
}

int depot_load_fd(depot *depot, int fd) {
    char data[64];
    ssize_t size = read(fd, data, sizeof data);
    return size < 0 ? -3 : depot_load(depot, data, size, 0);
}

int depot_load_from(depot *depot, size_t (*reader)(void *, char *, size_t), void *context) {
    char data[64];
    return depot_load(depot, data, reader(context, data, sizeof data), 0);
}

int depot_publish(const depot *depot) { return depot->count ? socket(AF_UNIX, SOCK_STREAM, 0) : -1; }

int depot_control(depot *depot, int request, ...) { return depot->level + request; }
