#include <stddef.h>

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
