#include "cases.h"

volatile long sink;

int value_in_other_unit(struct node *node) { return node->value == 0x51ab51ab; }

void copy_untyped(void *to, const void *from, size_t size) { memcpy(to, from, size); }

int by_value_in_other_unit(struct message message) {
    sink = message.first->value + message.body.bytes[0];
    return 1;
}

int kind_in_other_unit(uint32_t command) {
    switch (command) {
    case 0x7001c0de: return 1;
    case 0x7002c0de: return 2;
    }
    return 0;
}

static int fast_step(struct codec *codec) { return -77777; }
static int slow_step(struct codec *codec) { return -88888; }

void set_up_codec(struct codec *codec, bool is_fast) {
    codec->step = slow_step;
    if (is_fast)
        codec->step = fast_step;
}
