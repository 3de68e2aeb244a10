#include <stddef.h>

void registry_init(void);
void registry_shutdown(void);
int registry_add(const char *name);

typedef struct chain chain;
typedef struct {
    size_t count;
    void *link;
} chain_iter;
chain *chain_new(void);
void chain_free(chain *it);
int chain_next(const chain *it, chain_iter *iter);

int script_run(const char *(*load)(void *user, size_t *size), void *user);
