/* A correct library with many kinds of contract. A harness that breaks one crashes it. */
#ifndef DEPOT_H
#define DEPOT_H

#include <stddef.h>
#include <stdio.h>

typedef struct depot depot;
typedef struct item item;
typedef struct cursor cursor;

#define DEPOT_LOAD_TRIM 0x1
#define DEPOT_LOAD_UNIQUE 0x2
#define DEPOT_LOAD_UPPER 0x10
/* The caller vouches that the data ends in a newline. */
#define DEPOT_LOAD_NO_CHECK 0x20

enum depot_order { DEPOT_KEEP, DEPOT_ASCENDING, DEPOT_DESCENDING, DEPOT_ORDER_COUNT };

typedef struct depot_collation { int (*compare)(const char *, const char *); } depot_collation;
extern const depot_collation depot_bytewise;

struct depot_settings {
    const char *title;
    size_t limit;
    unsigned strict : 1, level : 3;
};

struct __attribute__((packed)) depot_scale {
    char unit;
    int factor;
};

depot *depot_new(void);
int depot_open(depot **out, const char *title);
void depot_free(depot *depot);
void depot_configure(depot *depot, const struct depot_settings *settings);
long double depot_weigh(const depot *depot, struct depot_scale scale);

/* The item keeps `name`, which must outlive it. */
item *item_new(const char *name);
item *item_printf(const char *format, ...);
void item_free(item *item);

/* Takes the item over if it returns 0. */
int depot_add(depot *depot, item *item);
item *depot_find(const depot *depot, const char *name);
void depot_clear(depot *depot);
void depot_sort(depot *depot, enum depot_order order, const depot_collation *rules);
/* The caller frees the result. */
char *depot_describe(const depot *depot);

/* Valid until the depot is cleared or freed. */
cursor *depot_cursor(const depot *depot);
const char *cursor_next(cursor *cursor);
void cursor_free(cursor *cursor);

int depot_load(depot *depot, const char *data, size_t size, int flags);
int depot_load_file(depot *depot, FILE *file);
int depot_load_path(depot *depot, const char *path);
int depot_load_fd(depot *depot, int fd);
int depot_load_from(depot *depot, size_t (*reader)(void *context, char *buffer, size_t size), void *context);

typedef struct scanner {
    const unsigned char *next_in;
    unsigned avail_in;
    unsigned char *next_out;
    unsigned avail_out;
    const char *prefix;
    struct scanner_state *state;
} scanner;

#define SCANNER_SIZE sizeof(struct scanner)

/* Returns 1 on success. */
int scanner_init(scanner *scanner, size_t struct_size);
#define scanner_start(scanner) scanner_init((scanner), SCANNER_SIZE)
/* Only once for each scanner. */
void scanner_set_prefix(scanner *scanner, const char *prefix);
int scanner_run(scanner *scanner);
void scanner_end(scanner *scanner);

static inline int depot_is_separator(int type) { return type == '\n'; }

void depot_set_allocator(void *(*allocate)(size_t));
int depot_publish(const depot *depot);
int depot_control(depot *depot, int request, ...);
int depot_planned(void);

#endif
