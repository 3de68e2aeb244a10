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

typedef struct shelf shelf;
shelf *shelf_new(void);
void shelf_free(shelf *it);
void shelf_push(shelf *it);
size_t shelf_count(const shelf *it);
int shelf_at(const shelf *it, size_t index);
void shelf_erase(shelf *it, size_t index);

typedef struct twig twig;
twig *twig_new(void);
void twig_retain(twig *it);
void twig_release(twig *it);
int twig_graft(twig *parent, twig *child);
int twig_depth(const twig *it);
