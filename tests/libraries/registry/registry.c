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
