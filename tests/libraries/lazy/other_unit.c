#include "cases.h"

volatile long sink;

int value_in_other_unit(struct node *node) { return node->value == 0x51ab51ab; }

void copy_untyped(void *to, const void *from, size_t size) { memcpy(to, from, size); }

int by_value_in_other_unit(struct message message) {
    sink = message.first->value + message.body.bytes[0];
    return 1;
}
