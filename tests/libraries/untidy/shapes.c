#include "untidy.h"

#include <string.h>

static int reached_packed(void) { return 1; }
static int reached_bits(void) { return 1; }
static int reached_by_value(void) { return 1; }
static int reached_wide(void) { return 1; }
static int reached_tail(void) { return 1; }

int take_packed(const struct wire *wire) { return wire->value == 0x12345678 ? reached_packed() : wire->kind; }

int take_bits(const struct bits *bits) { return bits->high == 5 && bits->low ? reached_bits() : 0; }

struct point take_by_value(struct point self, int gen) {
    if (self.dyn == 4242 && self.x > 1)
        self.dyn = gen ^ reached_by_value();
    return self;
}

long double take_wide(long double number) { return number > 2 && number < 1000 ? reached_wide() : number; }

int take_message(const struct message *message) {
    return message->length > 8 && memchr(message->text, '!', message->length) ? reached_tail() : 0;
}
