/* Takes the mutator's place, so that libFuzzer's own loop runs the same inputs in any harness.
   It prints the executions per second of processor time, and ends the process. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Each input follows its length. */
static uint8_t inputs[1 << 24];
static size_t length, position;
static long wanted, done;
static double started;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((constructor)) static void load(void)
{
    FILE *file = fopen(getenv("REPLAY_INPUTS"), "rb");
    if (!file)
        abort();
    length = fread(inputs, 1, sizeof inputs, file);
    wanted = atol(getenv("REPLAY_RUNS"));
    fclose(file);
}

size_t __wrap_LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint32_t next;
    if (done == 0)
        started = now();
    if (done++ == wanted) {
        dprintf(STDOUT_FILENO, "%f\n", wanted / (now() - started));
        _exit(0);
    }
    memcpy(&next, inputs + position, sizeof next);
    if (next > room)
        abort();
    memcpy(data, inputs + position + sizeof next, next);
    position = (position + sizeof next + next) % length;
    return next;
}

size_t __wrap_LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                        size_t second_size, uint8_t *out, size_t room, unsigned seed)
{
    return __wrap_LLVMFuzzerCustomMutator(out, 0, room, seed);
}
