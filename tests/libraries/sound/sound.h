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
