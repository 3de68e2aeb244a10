/* One bug needs an index other than 0, and one an object that outlives its holder. */
#include "orchard.h"

#include <stdlib.h>
#include <string.h>

struct shelf {
    size_t count;
    long items[3];
};

shelf *shelf_new(void) { return calloc(1, sizeof(shelf)); }
void shelf_free(shelf *it) { free(it); }
size_t shelf_count(const shelf *it) { return it->count; }
int shelf_at(const shelf *it, size_t index) { return it->items[index] != 0; }

void shelf_push(shelf *it) {
    if (it->count < 3)
        it->items[it->count++] = 1;
}

/* It moves too many, except for the first. */
void shelf_erase(shelf *it, size_t index) {
    memmove(it->items + index, it->items + index + 1, --it->count * sizeof *it->items);
}

struct twig {
    twig *parent, *child;
    int references;
};

twig *twig_new(void) {
    twig *it = calloc(1, sizeof *it);
    if (it)
        it->references = 1;
    return it;
}

void twig_retain(twig *it) { it->references++; }
int twig_depth(const twig *it) { return it->parent ? 1 + twig_depth(it->parent) : 0; }

int twig_graft(twig *parent, twig *child) {
    if (parent->child || child->parent)
        return -1;
    twig_retain(child);
    parent->child = child;
    child->parent = parent;
    return 0;
}

/* A child that lives on still points to it. */
void twig_release(twig *it) {
    if (--it->references)
        return;
    if (it->child)
        twig_release(it->child);
    free(it);
}
