#include "grove.h"

#include <stdlib.h>

struct node {
    struct node *left, *right;
    void *element;
};

struct tree {
    struct node *root;
    grove_compare compare;
    grove_destroy destroy;
};

tree *tree_new(grove_compare compare, grove_destroy destroy) {
    tree *made = malloc(sizeof *made);
    if (made)
        *made = (tree){NULL, compare, destroy};
    return made;
}

static struct node **place_of(tree *tree, const void *element) {
    struct node **place = &tree->root;
    for (int order; *place && (order = tree->compare(element, (*place)->element));)
        place = order < 0 ? &(*place)->left : &(*place)->right;
    return place;
}

void tree_insert(tree *tree, void *element) {
    struct node **place = place_of(tree, element);
    if (*place || !(*place = calloc(1, sizeof **place)))
        tree->destroy(element);
    else
        (*place)->element = element;
}

/* Bug: where a node takes its successor's element, it is that element that is destroyed. */
void tree_remove(tree *tree, const void *element) {
    struct node **place = place_of(tree, element), *node = *place;
    if (!node)
        return;
    if (node->left && node->right) {
        for (place = &node->right; (*place)->left;)
            place = &(*place)->left;
        node->element = (*place)->element;
        node = *place;
    }
    *place = node->left ? node->left : node->right;
    tree->destroy(node->element);
    free(node);
}

static void free_from(tree *tree, struct node *node) {
    if (!node)
        return;
    free_from(tree, node->left);
    free_from(tree, node->right);
    tree->destroy(node->element);
    free(node);
}

void tree_free(tree *tree) {
    free_from(tree, tree->root);
    free(tree);
}

struct row {
    long *cells;
    grove_destroy destroy;
};

row *row_new(grove_destroy destroy) {
    row *made = malloc(sizeof *made);
    if (made)
        *made = (row){calloc(2, sizeof *made->cells), destroy};
    return made;
}

void row_free(row *row) {
    for (int index = 0; row->cells && index < 2; index++)
        row->destroy(&row->cells[index]);
    free(row->cells);
    free(row);
}
