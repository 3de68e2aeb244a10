/* Each case is a function of one invented pointer. Its text lists every outcome that random
 * inputs must give, and no other may occur: what it returns, or "ended" for an abandoned input.
 * "crash" and a kind mean that AddressSanitizer must report that. */
#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE(name, outcomes, parameter) int name(parameter)
/* Chance would never give this outcome, but the mutator must. */
#define GOAL(name, outcome, parameter) int name(parameter)

struct node {
    int value;
    struct node *next;
};

struct span {
    size_t length;
    char *bytes;
};

struct message {
    uint32_t magic;
    char tag[4];
    struct span body;
    struct node *first;
};

struct codec {
    int (*step)(struct codec *);
};

/* Keeps a value from being optimised away. */
extern volatile long sink;

/* These are in a unit of their own. */
int kind_in_other_unit(uint32_t command);
int value_in_other_unit(struct node *node);
void copy_untyped(void *to, const void *from, size_t size);
int by_value_in_other_unit(struct message message);
