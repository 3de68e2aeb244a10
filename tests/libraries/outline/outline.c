#include "outline.h"

#include <stdlib.h>
#include <string.h>

struct outline {
    char *volatile room;
};

struct marker {
    int *level;
};

static int depth_from(const char **at) {
    int deepest = 0;
    while (**at == '(') {
        ++*at;
        int depth = 1 + depth_from(at);
        deepest = depth > deepest ? depth : deepest;
        *at += **at == ')';
    }
    return deepest;
}

int outline_depth(const char *text) { return depth_from(&text); }

__attribute__((noinline)) static void *allocate(size_t size) { return malloc(size); }
__attribute__((noinline)) static char *copy_of(const char *text) { return strcpy(allocate(strlen(text) + 1), text); }

/* Its two leaks come from one call of malloc. */
int outline_check(const char *text) {
    char *volatile copy = copy_of(text);
    if (*copy == '#')
        return -1;
    free(copy);
    copy = copy_of(text);
    if (*copy == '!')
        return -2;
    free(copy);
    return 0;
}

outline *outline_new(void) { return calloc(1, sizeof(outline)); }

void outline_reserve(outline *outline) { outline->room = malloc(16); }

void outline_free(outline *outline) {
    free(outline->room);
    free(outline);
}

marker *marker_new(void) {
    marker *made = malloc(sizeof *made);
    made->level = calloc(1, sizeof(int));
    return made;
}

int marker_level(const marker *marker) { return *marker->level; }
