/* Plain bugs that look like a caller's mistake, or that a reproducer has to take care to show. */
#include <stddef.h>
#include <stdint.h>

int count_records(const unsigned char *data, size_t size);
int sum_fields(const char *text, size_t length);
int parity(int value);
int median(const int *values, size_t count);

/** @param name the user's name; must be a valid C string. */
int greet(const char *name);

typedef struct meter meter;
meter *meter_new(void);
int meter_set_level(meter *meter, int level);
void meter_hit(meter *meter);

typedef struct names names;
names *names_new(void);
int names_add(names *names, const char *name);

typedef struct list list;
list *list_new(void);
void list_add_end(list *list, int value);
void list_drop_first(list *list);

typedef struct sheet sheet;
typedef struct cell cell;
sheet *sheet_new(void);
void sheet_free(sheet *sheet);
cell *sheet_grow(sheet *sheet);
void sheet_write(sheet *sheet, cell *cell, const char *text);

typedef struct card card;
card *card_new(const char *name);
card *card_copy(const card *card);
void card_free(card *card);

struct amount {
    int kind;
    union {
        uint8_t flag;
        int64_t count;
    } as;
};
struct word {
    const char *const start;
    const size_t length;
};
struct word spell(const struct amount *const amount);

int label(int number);

static inline int peek_checked(const unsigned char *data, size_t size) {
#ifndef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    if (size < 1 || data[0] != 0x5a)
        return -1;
#endif
    return size > 2 && data[1] == '!' ? data[size] : 0;
}

typedef struct bundle bundle;
struct part {
    size_t size;
    const unsigned char *bytes;
};
bundle *bundle_open(const unsigned char *data, size_t size);
int bundle_next(bundle *bundle, struct part *part);
int part_last(const struct part *part);

struct greeter {
    /* Called for each guest. May be NULL. */
    void (*on_guest)(int number);
    int guests;
};
void welcome(const struct greeter *greeter);

/* Returns -1 unless the range lies within the page. */
int page_sum(size_t offset, size_t count);

typedef struct tray tray;
tray *tray_new(void);
void tray_free(tray *tray);
void tray_shrink(tray *tray);
int tray_put(tray *tray, char item);
int tray_fill(tray *tray, char item);

int count_matches(int (*match)(int item));

typedef struct memo memo;
memo *memo_new(void);
memo *memo_copy(const memo *original);
void memo_merge(memo *into, const memo *from);
void memo_free(memo *it);

int underline(size_t chunk, char *out, size_t out_size);
int count_ties(int (*compare)(const void *, const void *));
