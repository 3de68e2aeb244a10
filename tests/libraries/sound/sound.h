/* Correct code that a careless check of its results would blame. */
#include <stddef.h>

typedef struct keys keys;
keys *keys_parse(const char *text, size_t size);
/* Gives text for keys_parse(), in no set order. Returns its length, or 0 if it does not fit. */
size_t keys_print(const keys *keys, char *out, size_t capacity);
void keys_free(keys *keys);

size_t pad_compress_bound(size_t size, int level);
/* `out` needs pad_compress_bound() bytes. The inverse is pad_decompress(), at the same level. */
long pad_compress(const void *in, size_t size, void *out, size_t capacity, int level);
long pad_decompress(const void *in, size_t size, void *out, size_t capacity, int level);

enum { TOO_LONG = 2 };
/* The inverse is frame_decode(). */
int frame_encode(const unsigned char *in, size_t size, unsigned char *out, size_t *out_len);
int frame_decode(const unsigned char *in, size_t size, unsigned char *out, size_t *out_len);

/* This one has a bug, behind a result that is no length. The inverse is tilde_unescape(). */
int tilde_escape(const char *in, char *out, size_t capacity);
int tilde_unescape(const char *in, char *out, size_t capacity);

/* The rest is only correct within what its comments say. */
typedef struct stack stack;
typedef struct stack_iter stack_iter;
stack *stack_new(void);
int stack_push(stack *s, int value);
void stack_clear(stack *s);
/* The stack must not be empty. */
int stack_top(const stack *s);
/* Counts more values as pushed. count must not exceed the spare room. */
void stack_commit(stack *s, size_t count);
int stack_sum(const stack *s);
stack_iter *stack_iter_new(const stack *s);
int stack_iter_next(stack_iter *it);
void stack_iter_remove(stack_iter *it);

typedef struct { const int *at; } stack_cursor;
void stack_cursor_init(stack_cursor *cursor, const stack *s);
int stack_cursor_get(const stack_cursor *cursor);

typedef struct pouch pouch;
pouch *pouch_new(void (*destroy)(void *), void *element);
pouch *pouch_copy(const pouch *from);
void pouch_free(pouch *it);

/* text must hold at least len + 1 bytes. */
void fill_digits(char *text, size_t len);
/* len must be even. */
void swap_pairs(unsigned char *bytes, size_t len);
/* len must be between 4 and 8. */
int last_of_key(const unsigned char *key, size_t len);
unsigned sum_pixels(const unsigned char *rgb, size_t count);
/* The result is not null-terminated. */
const char *first_word(const char *text);

struct link {
    struct link *previous, *next;
};
void link_init(struct link *link);
void link_del(struct link *link);

int last_of_ramp(size_t count);

typedef struct batch batch;
batch *batch_new(void);
/* Returns -1 on error. */
int batch_begin(batch *b, const char *kind);
int batch_end(batch *b);
/* Must only be called after batch_begin(). */
int batch_kind(const batch *b);

typedef struct feed feed;
feed *feed_new(void);
void feed_set_teardown(feed *f, void (*teardown)(feed *f));
void feed_free(feed *f);
