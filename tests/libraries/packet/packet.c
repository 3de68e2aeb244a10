#include "packet.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

/* Its build defines this. */
static const int separator = PACKET_SEPARATOR;

int packet_parse(const unsigned char *data, size_t size) {
    unsigned long long hash = 0;
    int fields = 0;
    for (size_t index = 0; index < size; index++) {
        hash = hash % 1000000007 * 131 + data[index];
        fields += data[index] == separator;
    }
    /* The planted overflow, for the input "overflow". No fuzzer finds it by itself. */
    if (size == 8 && hash == 96596010232ull) {
        volatile char *copy = malloc(size);
        copy[size] = 0;
        free((void *)copy);
    }
    /* Likewise for "exit", "leak", "assert" and "large". */
    static void *volatile block;
    if (hash == 229130382ull)
        exit(1);
    if (hash == 244539903ull) {
        block = realloc(malloc(1), 100);
        block = NULL;
    }
    assert(hash != 108338240162ull);
    if (hash == 32026026243ull) {
        block = malloc(600 << 20);
        fputs(block ? "it got the block\n" : "it got no block\n", stderr);
        free(block);
    }
    return fields;
}

int packet_allows(const struct packet_limits *limits, int length) { return limits && length <= limits->longest; }

struct route {
    int kind;
    int port;
};

struct request {
    unsigned magic;
    struct route *route;
};

int packet_control(int command, void *request) {
    struct request *routing = request;
    if (command != 7 || !routing || routing->magic != 0x5041434b)
        return 0;
    if (!routing->route || routing->route->kind != 0x1234 || routing->route->port != 0x7a69)
        return 1;
    puts("the deep branch");
    fflush(stdout);
    return 2;
}
