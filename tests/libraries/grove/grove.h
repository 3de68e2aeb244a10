#include <stddef.h>

typedef int (*grove_compare)(const void *one, const void *other);
typedef void (*grove_destroy)(void *element);

/* An ordered set that owns its elements. */
typedef struct tree tree;
tree *tree_new(grove_compare compare, grove_destroy destroy);
void tree_insert(tree *tree, void *element);
void tree_remove(tree *tree, const void *element);
void tree_free(tree *tree);

/* Cells of its own, which `destroy` may empty. */
typedef struct row row;
row *row_new(grove_destroy destroy);
void row_free(row *row);
