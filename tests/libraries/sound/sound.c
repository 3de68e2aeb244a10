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
