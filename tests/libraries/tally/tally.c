#include "tally.h"

#include <stdlib.h>

#define CHECKS_ESCAPES 0

static int weight(char letter) {
    if (letter >= '0' && letter <= '9')
        return letter - '0';
    return letter == '#' ? TALLY_HASH : 0;
}

long tally_line(const char *text, size_t size) {
    long sum = 0;
    for (size_t at = 0; at < size; at++) {
        if (text[at] == '\\' && (!CHECKS_ESCAPES || at + 1 < size))
            sum += text[++at];
        else if (text[at] == '!')
            return -sum;
        else
            sum += weight(text[at]);
    }
    return sum;
}

int tally_scale(int value, int percent) {
    if (percent < 0 || percent > 100)
        return 0;
    return (int)((long)value * percent / 100);
}

void tally_debug_dump(const char *text) {
    if (text[0])
        abort();
}
