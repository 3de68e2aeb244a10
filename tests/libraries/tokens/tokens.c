#include "tokens.h"

#include <stdlib.h>
#include <string.h>

word word_from(const char *text) { return (word){strdup(text), strlen(text)}; }

word word_append(word old, char letter) {
    old.text = realloc(old.text, old.size + 1);
    old.text[old.size++] = letter;
    return old;
}

word word_tail(word whole) { return (word){whole.text + whole.size / 2, whole.size - whole.size / 2}; }

/* Bug: an escape at the end is taken to have letters after it. */
int word_last(word it) { return it.size && it.text[it.size - 1] == '\\' ? it.text[it.size + 1] : 0; }

void word_free(word it) { free(it.text); }

struct shelf {
    char *title;
    word items[2];
    size_t count;
};

outcome shelf_parse(const char *text) {
    if (!*text)
        return (outcome){0, NULL, "empty"};
    shelf *it = calloc(1, sizeof *it);
    it->title = strdup(text);
    return (outcome){1, it, NULL};
}

void shelf_put(shelf *to, word item) {
    if (to->count == 2)
        word_free(to->items[--to->count]);
    to->items[to->count++] = item;
}

/* Bug: a hidden title is lost. */
void shelf_free(shelf *it) {
    while (it->count)
        word_free(it->items[--it->count]);
    if (it->title[0] != '.')
        free(it->title);
    free(it);
}

place shelf_find(const shelf *in, size_t size) {
    return (place){in, in->count && in->items[0].size == size ? &in->items[0] : NULL};
}

size_t place_size(place at) { return at.item->size; }

static char *pads[4];

int pad_open(const char *text) {
    for (int pad = 0; pad < 4; pad++) {
        if (!pads[pad]) {
            pads[pad] = strdup(text);
            return pad;
        }
    }
    return -1;
}

/* Bug: after a mark it writes past the terminator. */
int pad_cut(int pad) {
    if (pads[pad][0] == '#')
        pads[pad][strlen(pads[pad]) + 1] = 0;
    return 0;
}

void pad_close(int pad) {
    pads[pad][0] = 0;
    free(pads[pad]);
    pads[pad] = NULL;
}
