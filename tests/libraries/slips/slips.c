#define _GNU_SOURCE
#include "slips.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int count_records(const unsigned char *data, size_t size) {
    int count = 0;
    for (size_t at = 0; at + 1 < size && data[at] == 'T'; count++) {
        at += 2 + data[at + 1];
        assert(at <= size);
    }
    return count;
}

int sum_fields(const char *text, size_t length) {
    int sum = 0;
    for (size_t at = 0; at < length; at++) {
        if (text[at] == '#' && memchr(text + at, ';', length - at))
            sum += atoi(text + at + 1);
        else if (text[at] == '\\')
            sum += text[++at];
    }
    return sum;
}

int parity(int value) {
    volatile int parity = 0;
    for (; value; value >>= 1)
        parity = parity ^ (value & 1);
    return parity;
}

int median(const int *values, size_t count) {
    volatile int sorted[16] = {0};
    for (size_t at = 0; at < count; at++)
        sorted[at] = values[at];
    return sorted[count / 2];
}

int greet(const char *name) {
    char line[16];
    strcpy(line, name);
    return puts(line);
}

struct meter {
    int level, hits[8];
};

meter *meter_new(void) { return calloc(1, sizeof(meter)); }
void meter_hit(meter *meter) { meter->hits[meter->level]++; }

int meter_set_level(meter *meter, int level) {
    if (level < 0 || level > 8)
        return -1;
    meter->level = level;
    return 0;
}

struct names {
    int count;
    size_t lengths[2];
};

names *names_new(void) { return calloc(1, sizeof(names)); }

int names_add(names *names, const char *name) {
    if (names->count > 2)
        return 1;
    names->lengths[names->count++] = strlen(name);
    return 0;
}

struct item {
    struct item *next;
    int value;
};
struct list {
    struct item *head, *tail;
};

list *list_new(void) { return calloc(1, sizeof(list)); }

void list_add_end(list *list, int value) {
    struct item *item = calloc(1, sizeof *item);
    item->value = value;
    *(list->tail ? &list->tail->next : &list->head) = item;
    list->tail = item;
}

void list_drop_first(list *list) {
    struct item *first = list->head;
    if (!first)
        return;
    list->head = first->next;
    free(first);
}

struct cell {
    cell *next;
    char *text;
};
struct sheet {
    cell *first;
    int edits;
};

sheet *sheet_new(void) { return calloc(1, sizeof(sheet)); }

void sheet_free(sheet *sheet) {
    for (cell *cell = sheet->first, *next; cell; cell = next) {
        next = cell->next;
        free(cell->text);
        free(cell);
    }
    free(sheet);
}

cell *sheet_grow(sheet *sheet) {
    cell *cell = calloc(1, sizeof *cell);
    cell->next = sheet->first;
    return sheet->first = cell;
}

void sheet_write(sheet *sheet, cell *cell, const char *text) {
    cell->text = strdup(text);
    sheet->edits++;
}

struct card {
    char *name;
};

card *card_new(const char *name) {
    card *card = malloc(sizeof *card);
    card->name = strdup(name);
    return card;
}

card *card_copy(const card *original) {
    card *copy = malloc(sizeof *copy);
    *copy = *original;
    return copy;
}

void card_free(card *card) {
    free(card->name);
    free(card);
}

struct word spell(const struct amount *const amount) {
    char *volatile digits = calloc(1, 4);
    if (amount->as.count == 256)
        digits[4] = '0';
    return (struct word){digits, 4};
}

int label(int number) {
    char *volatile prefix = malloc(1), *text;
    if (!prefix)
        return -1;
    if (asprintf(&text, "%d", number) < 0)
        free(prefix);
    else
        free(text);
    free(prefix);
    return 0;
}

struct bundle {
    const unsigned char *at, *end;
};

bundle *bundle_open(const unsigned char *data, size_t size) {
    bundle *bundle = malloc(sizeof *bundle);
    bundle->at = data, bundle->end = data + size;
    return bundle;
}

int bundle_next(bundle *bundle, struct part *part) {
    if (bundle->at >= bundle->end || !*bundle->at)
        return -1;
    if (*bundle->at == '@') {
        volatile int outcome = bundle_next(bundle, part);
        return outcome;
    }
    part->size = *bundle->at == '!' ? 3 : 1;
    part->bytes = bundle->at;
    bundle->at += part->size;
    return 0;
}

int part_last(const struct part *part) { return part->bytes[part->size - 1]; }

void welcome(const struct greeter *greeter) { greeter->on_guest(greeter->guests); }

int page_sum(size_t offset, size_t count) {
    volatile char page[64] = {0};
    int sum = 0;
    if (offset + count > sizeof page)
        return -1;
    while (count--)
        sum += page[offset + count];
    return sum;
}

struct tray {
    char *items;
    size_t room;
};

tray *tray_new(void) {
    tray *tray = malloc(sizeof *tray);
    tray->items = malloc(tray->room = 4);
    return tray;
}

void tray_free(tray *tray) {
    free(tray->items);
    free(tray);
}

void tray_shrink(tray *tray) {
    free(tray->items);
    tray->items = NULL;
}

int tray_put(tray *tray, char item) { return tray->room ? tray->items[0] = item, 0 : -1; }
int tray_fill(tray *tray, char item) { return tray->room > 1 ? tray->items[1] = item, 0 : -1; }

int count_matches(int (*match)(int item)) {
    volatile int *kept = malloc(2 * sizeof *kept);
    int count = 0;
    for (int item = 0; kept && item < 3; item++)
        if (match(item))
            kept[count++] = item;
    free((void *)kept);
    return count;
}

struct memo {
    char *volatile text;
};

memo *memo_new(void) {
    memo *it = malloc(sizeof *it);
    if (it)
        it->text = calloc(1, 8);
    return it;
}

memo *memo_copy(const memo *original) {
    memo *it = memo_new();
    if (it && it->text && original->text)
        it->text[0] = original->text[0];
    return it;
}

void memo_merge(memo *into, const memo *from) {
    free(into->text);
    into->text[0] = from->text[0];
}

void memo_free(memo *it) {
    free(it->text);
    free(it);
}

/* Bug: the terminator does not fit. */
int underline(size_t chunk, char *out, size_t out_size) {
    size_t length = chunk ? 4 / chunk : 4;
    for (size_t at = 0; at < chunk; at++)
        length++;
    if (length > out_size)
        return -1;
    memset(out, '-', length);
    out[length] = 0;
    return 0;
}

/* Bug: the last cell has no neighbour. */
int count_ties(int (*compare)(const void *, const void *)) {
    long *cells = calloc(2, sizeof *cells);
    int ties = 0;
    for (int at = 0; cells && at < 2; at++)
        ties += !compare(cells + at, cells + at + 1);
    free(cells);
    return ties;
}
