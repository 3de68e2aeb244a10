#include "sound.h"

#include <stdlib.h>
#include <string.h>

struct keys {
    size_t count;
    char *letters;
};

keys *keys_parse(const char *text, size_t size) {
    if (!size)
        return NULL;
    keys *keys = calloc(1, sizeof *keys);
    keys->letters = malloc(size);
    while (size--)
        if (text[size] == 'a' || text[size] == 'Z')
            keys->letters[keys->count++] = text[size];
    return keys;
}

size_t keys_print(const keys *keys, char *out, size_t capacity) {
    if (keys->count > capacity)
        return 0;
    memcpy(out, keys->letters, keys->count);
    return keys->count;
}

void keys_free(keys *keys) {
    free(keys->letters);
    free(keys);
}

static size_t padding(int level) { return level > 5 ? 256 : 0; }

size_t pad_compress_bound(size_t size, int level) { return size + padding(level); }

long pad_compress(const void *in, size_t size, void *out, size_t capacity, int level) {
    if (size + padding(level) > capacity)
        return -1;
    memset(out, 0, padding(level));
    memcpy((char *)out + padding(level), in, size);
    return size + padding(level);
}

long pad_decompress(const void *in, size_t size, void *out, size_t capacity, int level) {
    if (size < padding(level) || size - padding(level) > capacity)
        return -1;
    memcpy(out, (const char *)in + padding(level), size - padding(level));
    return size - padding(level);
}

int frame_encode(const unsigned char *in, size_t size, unsigned char *out, size_t *out_len) {
    if (size > 300 || size > *out_len)
        return TOO_LONG;
    memcpy(out, in, *out_len = size);
    return 0;
}

int frame_decode(const unsigned char *in, size_t size, unsigned char *out, size_t *out_len) {
    if (size > *out_len)
        return TOO_LONG;
    memcpy(out, in, *out_len = size);
    return 0;
}

int tilde_escape(const char *in, char *out, size_t capacity) {
    size_t length = strlen(in);
    if (length >= capacity)
        return -1;
    memcpy(out, in, length + 1);
    if (in[0] == '~')
        out[0] = '-';
    return 0;
}

int tilde_unescape(const char *in, char *out, size_t capacity) {
    size_t length = strlen(in);
    if (length >= capacity)
        return -1;
    memcpy(out, in, length + 1);
    return 0;
}

struct stack {
    int *values;
    size_t count;
};
struct stack_iter {
    const stack *over;
    size_t at;
};

stack *stack_new(void) { return calloc(1, sizeof(stack)); }
void stack_clear(stack *s) { s->count = 0; }
int stack_top(const stack *s) { return s->values[s->count - 1]; }
void stack_commit(stack *s, size_t count) { s->count += count; }

int stack_push(stack *s, int value) {
    s->values = realloc(s->values, (s->count + 1) * sizeof value);
    s->values[s->count++] = value;
    return 0;
}

int stack_sum(const stack *s) {
    int sum = 0;
    for (size_t at = 0; at < s->count; at++)
        sum += s->values[at];
    return sum;
}

stack_iter *stack_iter_new(const stack *s) {
    stack_iter *it = calloc(1, sizeof *it);
    it->over = s;
    return it;
}

int stack_iter_next(stack_iter *it) { return it->at == it->over->count ? 0 : it->over->values[it->at++]; }

void stack_iter_remove(stack_iter *it) { it->over->values[--it->at] = 0; }

void stack_cursor_init(stack_cursor *cursor, const stack *s) { cursor->at = s->values; }
int stack_cursor_get(const stack_cursor *cursor) { return cursor->at ? *cursor->at : 0; }

struct pouch {
    void (*destroy)(void *);
    void *element;
};

pouch *pouch_new(void (*destroy)(void *), void *element) {
    pouch *it = malloc(sizeof *it);
    if (it)
        *it = (pouch){destroy, element};
    return it;
}

pouch *pouch_copy(const pouch *from) { return pouch_new(from->destroy, from->element); }

void pouch_free(pouch *it) {
    it->destroy(it->element);
    free(it);
}

void fill_digits(char *text, size_t len) {
    memset(text, '0', len);
    text[len] = 0;
}

void swap_pairs(unsigned char *bytes, size_t len) {
    for (size_t at = 0; at < len; at += 2) {
        unsigned char first = bytes[at];
        bytes[at] = bytes[at + 1], bytes[at + 1] = first;
    }
}

unsigned sum_pixels(const unsigned char *rgb, size_t count) {
    unsigned sum = 0;
    for (size_t at = 0; at < count; at++)
        sum += rgb[3 * at] + rgb[3 * at + 1] + rgb[3 * at + 2];
    return sum;
}

const char *first_word(const char *text) {
    static char word[2];
    return strlen(text) < 2 ? NULL : memcpy(word, text, 2);
}

void link_init(struct link *link) { link->previous = link->next = link; }

void link_del(struct link *link) {
    link->previous->next = link->next, link->next->previous = link->previous;
    link->previous = link->next = NULL;
}

int last_of_ramp(size_t count) {
    volatile int *ramp = malloc((count + 1) * sizeof *ramp);
    for (size_t at = 0; at <= count; at++)
        ramp[at] = at;
    int last = ramp[count];
    free((void *)ramp);
    return last;
}

struct batch {
    char *kind;
};
batch *batch_new(void) { return calloc(1, sizeof(batch)); }
int batch_begin(batch *b, const char *kind) {
    if (kind[0] * 3 != 'z' * 3)
        return -1;
    b->kind = strdup(kind);
    return 0;
}
int batch_end(batch *b) { return b->kind[0]++; }
int batch_kind(const batch *b) { return b->kind[0]; }

struct feed {
    char *buffer;
    void (*teardown)(feed *f);
};
static void free_buffer(feed *f) { free(f->buffer); }
feed *feed_new(void) {
    feed *f = malloc(sizeof *f);
    *f = (feed){malloc(8), free_buffer};
    return f;
}
void feed_set_teardown(feed *f, void (*teardown)(feed *f)) { f->teardown = teardown; }
void feed_free(feed *f) {
    if (f->teardown)
        f->teardown(f);
    free(f);
}

int last_of_key(const unsigned char *key, size_t len) { return key[3] + key[len - 1]; }
