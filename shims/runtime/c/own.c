/* Linked only into harnesses that we did not write, with --wrap for libFuzzer's two ways in. See own.rs. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/time.h>

typedef size_t mutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

bool intelligen_own_begin(const uint8_t *data, size_t size);
void intelligen_own_end(const uint8_t *data, size_t size);
size_t intelligen_own_next(uint8_t *data, size_t max_size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
int __real_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) mutator __real_LLVMFuzzerCustomMutator;
/* A harness in C is compiled with `own_` before these names. */
__attribute__((weak)) mutator own_LLVMFuzzerCustomMutator;
__attribute__((weak)) int own_LLVMFuzzerInitialize(int *count, char ***arguments);

/* At the first input, since only then is the fence armed. */
static void initialize(void) {
    static char *words[] = {"fuzzer", NULL}, **arguments = words;
    static int count = 1;
    static bool is_done;
    if (!is_done && own_LLVMFuzzerInitialize) {
        /* The timeout is for inputs, so libFuzzer's clock stands still. */
        struct itimerval ticks;
        setitimer(ITIMER_REAL, &(struct itimerval){0}, &ticks);
        own_LLVMFuzzerInitialize(&count, &arguments);
        setitimer(ITIMER_REAL, &(struct itimerval){ticks.it_interval, ticks.it_interval}, NULL);
    }
    is_done = true;
}

int __wrap_LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!intelligen_own_begin(data, size))
        return 0;
    initialize();
    int result = __real_LLVMFuzzerTestOneInput(data, size);
    intelligen_own_end(data, size);
    return result;
}

size_t __wrap_LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    size_t shared = intelligen_own_next(data, max_size);
    if (shared)
        return shared;
    mutator *own = own_LLVMFuzzerCustomMutator ? own_LLVMFuzzerCustomMutator : __real_LLVMFuzzerCustomMutator;
    return own ? own(data, size, max_size, seed) : LLVMFuzzerMutate(data, size, max_size);
}
