/* Chance and time, the same for every input, so that an input always does the same thing. */
#include "runtime.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000ull
#define FIRST_SECOND 1700000000ull
/* Each look at the clock moves it on, so that a loop which waits for it ends. */
#define TICK (SECOND / 1000)
/* Above the kernel's limit, so that it names no process. */
#define PROCESS_ID 4200000

static _Atomic uint64_t elapsed, noise_state;
static atomic_bool rand_is_seeded, rand48_is_seeded;

void intelligen_reset_chance_and_time(void) {
    intelligen_reset_waits();
    atomic_store_explicit(&elapsed, 0, memory_order_relaxed);
    atomic_store_explicit(&noise_state, 0, memory_order_relaxed);
    atomic_store_explicit(&rand_is_seeded, false, memory_order_relaxed);
    atomic_store_explicit(&rand48_is_seeded, false, memory_order_relaxed);
}

/* libc's own generators, as a new process has them: a reproducer gets the same numbers. */
static void prepare_rand(void) {
    if (!atomic_exchange(&rand_is_seeded, true))
        srandom(1);
}

static void prepare_rand48(void) {
    if (!atomic_exchange(&rand48_is_seeded, true))
        seed48((unsigned short[3]){0});
}

int REPLACES(rand)(void) { return prepare_rand(), rand(); }
long REPLACES(random)(void) { return prepare_rand(), random(); }
void REPLACES(srand)(unsigned seed) { rand_is_seeded = true, srand(seed); }
void REPLACES(srandom)(unsigned seed) { rand_is_seeded = true, srandom(seed); }
double REPLACES(drand48)(void) { return prepare_rand48(), drand48(); }
long REPLACES(lrand48)(void) { return prepare_rand48(), lrand48(); }
long REPLACES(mrand48)(void) { return prepare_rand48(), mrand48(); }
void REPLACES(srand48)(long seed) { rand48_is_seeded = true, srand48(seed); }

/* The high half of a linear congruential generator. */
static uint32_t noise(void) {
    uint64_t state = noise_state * 6364136223846793005ull + 1442695040888963407ull;
    noise_state = state;
    return state >> 32;
}

static size_t UNSEEN(fill)(void *buffer, size_t size) {
    for (size_t index = 0; index < size; index++)
        ((unsigned char *)buffer)[index] = noise() >> 24;
    return size;
}

uint32_t REPLACES(arc4random)(void) { return noise(); }
uint32_t REPLACES(arc4random_uniform)(uint32_t limit) { return limit ? noise() % limit : 0; }
void REPLACES(arc4random_buf)(void *buffer, size_t size) { UNSEEN(fill)(buffer, size); }
ssize_t REPLACES(getrandom)(void *buffer, size_t size, unsigned flags) { return UNSEEN(fill)(buffer, size); }
int REPLACES(getentropy)(void *buffer, size_t size) { return UNSEEN(fill)(buffer, size), 0; }
pid_t REPLACES(getpid)(void) { return PROCESS_ID; }

static struct timespec now(void) {
    uint64_t since_start = elapsed += TICK;
    return (struct timespec){FIRST_SECOND + since_start / SECOND, since_start % SECOND};
}

clock_t REPLACES(clock)(void) { return (elapsed += TICK) / (SECOND / CLOCKS_PER_SEC); }
int REPLACES(clock_gettime)(clockid_t which, struct timespec *result) { return *result = now(), 0; }
int REPLACES(timespec_get)(struct timespec *result, int base) { return *result = now(), base; }

time_t REPLACES(time)(time_t *result) {
    time_t seconds = now().tv_sec;
    return result ? *result = seconds : seconds;
}

int REPLACES(gettimeofday)(struct timeval *result, struct timezone *zone) {
    struct timespec exact = now();
    if (result)
        *result = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    if (zone)
        *zone = (struct timezone){0};
    return 0;
}

void intelligen_pass_time(uint64_t nanoseconds) { elapsed += nanoseconds; }

/* Only the clock notices a sleep. */
static int pass(uint64_t seconds, uint64_t nanoseconds) { return intelligen_pass_time(seconds * SECOND + nanoseconds), 0; }

unsigned REPLACES(sleep)(unsigned seconds) { return pass(seconds, 0); }
int REPLACES(usleep)(useconds_t microseconds) { return pass(0, microseconds * 1000ull); }
int REPLACES(nanosleep)(const struct timespec *span, struct timespec *left) { return pass(span->tv_sec, span->tv_nsec); }

int REPLACES(clock_nanosleep)(clockid_t which, int flags, const struct timespec *span, struct timespec *left) {
    return flags & TIMER_ABSTIME ? 0 : pass(span->tv_sec, span->tv_nsec);
}
