/* Objects that are no pointers. */
#include <stddef.h>

typedef struct {
    char *text;
    size_t size;
} word;
word word_from(const char *text);
word word_append(word old, char letter);
word word_tail(word whole);
int word_last(word it);
void word_free(word it);

typedef struct shelf shelf;
typedef struct {
    int ok;
    shelf *shelf;
    const char *error;
} outcome;
outcome shelf_parse(const char *text);
void shelf_put(shelf *to, word item);
void shelf_free(shelf *it);

typedef struct {
    const shelf *shelf;
    const word *item;
} place;
place shelf_find(const shelf *in, size_t size);
size_t place_size(place at);

int pad_open(const char *text);
int pad_cut(int pad);
void pad_close(int pad);
