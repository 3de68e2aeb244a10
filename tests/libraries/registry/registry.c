/* Each part has one bug, which needs a state that the harness has to build up. */
#include "registry.h"

#include <stdlib.h>
#include <string.h>

static char **names;
static size_t count;

void registry_init(void) { names = calloc(12, sizeof *names); }

void registry_shutdown(void) {
    while (count)
        free(names[--count]);
    free(names);
}

int registry_add(const char *name) {
    if (!*name)
        return -1;
    names[count++] = strdup(name);
    return 0;
}

struct chain {
    int values[3];
};

chain *chain_new(void) { return calloc(1, sizeof(chain)); }
void chain_free(chain *it) { free(it); }

int chain_next(const chain *it, chain_iter *iter) {
    const int *next = iter->link ? (int *)iter->link + 1 : it->values;
    iter->link = (void *)next;
    return iter->count++ <= 3 && !*next;
}

int script_run(const char *(*load)(void *user, size_t *size), void *user) {
    char word[8];
    size_t size;
    const char *piece = load(user, &size);
    if (piece)
        memcpy(word, piece, size);
    return piece && strnlen(word, 1);
}

struct shelf {
    size_t count;
    int *items[4];
};

shelf *shelf_new(void) { return calloc(1, sizeof(shelf)); }
size_t shelf_count(const shelf *it) { return it->count; }
int shelf_at(const shelf *it, size_t index) { return it->items[index] != NULL; }

void shelf_push(shelf *it) {
    if (it->count < 4)
        it->items[it->count++] = malloc(sizeof(int));
}

/* It is right only for the first item. */
void shelf_erase(shelf *it, size_t index) {
    free(it->items[index]);
    it->items[0] = it->items[--it->count];
}

void shelf_free(shelf *it) {
    while (it->count)
        free(it->items[--it->count]);
    free(it);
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
