/* Runs one case on seeded random inputs, each of them twice. Prints what the last input invented,
 * then the outcomes, then a digest of all that was invented. With a third argument it mutates
 * instead, and prints the highest outcome that it reached. This unit has no hooks. */
#include <dlfcn.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *store_begin(const uint8_t *input, size_t size);
uint64_t store_end(bool print);
size_t store_mutate(uint8_t *input, size_t size, size_t room, uint64_t seed);
bool store_free(void *block);
bool store_realloc(void *block, size_t size, void **moved);

enum { OUTCOMES = 8, ENDED = OUTCOMES - 1 };

static jmp_buf abandoned;

void intelligen_abandon(void) { _longjmp(abandoned, 1); }

void hooked_free(void *block) {
    if (!store_free(block))
        free(block);
}

void *hooked_realloc(void *block, size_t size) {
    void *moved;
    return store_realloc(block, size, &moved) ? moved : realloc(block, size);
}

__attribute__((no_sanitize("function"))) static int run(int (*function)(void *), const uint8_t *input, size_t size) {
    void *argument = store_begin(input, size);
    return _setjmp(abandoned) ? ENDED : function(argument);
}

/* A fuzzer whose corpus is the one input with the highest outcome. */
static int climb(int (*function)(void *), int runs) {
    static uint8_t best[4096], input[sizeof best];
    size_t best_size = 0;
    int highest = 0;
    for (int number = 0; number < runs; number++) {
        memcpy(input, best, best_size);
        size_t size = store_mutate(input, best_size, sizeof input, number);
        int outcome = run(function, input, size);
        store_end(false);
        if (outcome > highest && outcome != ENDED)
            highest = outcome, memcpy(best, input, best_size = size);
    }
    return highest;
}

int main(int count, char **arguments) {
    int (*function)(void *) = dlsym(RTLD_DEFAULT, arguments[1]);
    int runs = count > 2 ? atoi(arguments[2]) : 0;
    if (count > 3)
        return printf("%d\n", climb(function, runs)), 0;
    bool seen[OUTCOMES] = {0};
    uint64_t digest = 0;
    srand(1);
    for (int number = 0; number < runs; number++) {
        uint8_t input[200];
        size_t size = number * 7 % sizeof input;
        for (size_t at = 0; at < size; at++)
            input[at] = rand() % 16 ? rand() : 0;
        int outcome = run(function, input, size);
        uint64_t invented = store_end(false);
        if (run(function, input, size) != outcome || store_end(number == runs - 1) != invented)
            return puts("an input did not repeat itself"), 1;
        if (outcome < 0 || outcome >= OUTCOMES)
            return printf("it returned %d\n", outcome), 1;
        seen[outcome] = true;
        digest = digest * 31 + invented + outcome;
    }
    for (int outcome = 0; outcome < OUTCOMES; outcome++)
        if (seen[outcome])
            printf(outcome == ENDED ? "ended" : "%d ", outcome);
    printf("\n%llx\n", (unsigned long long)digest);
}
