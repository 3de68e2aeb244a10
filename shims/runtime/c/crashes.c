/* Catches a crash before it has done any harm, and ends only the input if it is a known one. See campaign/crashes.rs. */
#include "runtime.h"

#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

bool intelligen_survives(size_t crash);
void intelligen_text_first(void), intelligen_text_last(void);
void __assert_fail(const char *condition, const char *file, unsigned line, const char *function);

#define PAGE 4096

/* Checking twice costs time, so it starts with the harness's first crash. */
static bool checks_twice;
static struct sigaction next_handlers[NSIG];

/* `kind` tells apart the crashes of one site. */
UNCHECKED void intelligen_avoid_if_known(size_t site, size_t kind) {
    if (intelligen_is_guarded() && intelligen_survives(site + 2 * kind))
        intelligen_abandon();
}

/* OSS-Fuzz refuses any other build that calls this sanitizer. */
#if __has_feature(address_sanitizer)
void __asan_get_shadow_mapping(size_t *scale, size_t *offset);
void *__asan_region_is_poisoned(const void *start, size_t size);

#define SHADOW_OF_FREED 0xfd

UNCHECKED bool intelligen_is_freed(const void *address) {
    size_t scale, offset;
    __asan_get_shadow_mapping(&scale, &offset);
    return *(unsigned char *)(((size_t)address >> scale) + offset) == SHADOW_OF_FREED;
}

#define REPORT(stand_in, report) \
    void report(void *address); \
    UNCHECKED void stand_in(void *address) { \
        intelligen_avoid_if_known(SITE, intelligen_is_freed(address)); \
        LAST report(address); \
    }

REPORT(REPLACES(__asan_report_load1), __asan_report_load1)
REPORT(REPLACES(__asan_report_load2), __asan_report_load2)
REPORT(REPLACES(__asan_report_load4), __asan_report_load4)
REPORT(REPLACES(__asan_report_load8), __asan_report_load8)
REPORT(REPLACES(__asan_report_load16), __asan_report_load16)
REPORT(REPLACES(__asan_report_store1), __asan_report_store1)
REPORT(REPLACES(__asan_report_store2), __asan_report_store2)
REPORT(REPLACES(__asan_report_store4), __asan_report_store4)
REPORT(REPLACES(__asan_report_store8), __asan_report_store8)
REPORT(REPLACES(__asan_report_store16), __asan_report_store16)

/* A longer range may hold addresses that the sanitizer cannot look up. */
#define LONGEST_CHECK (1ull << 32)

UNCHECKED static inline __attribute__((always_inline)) void check(const void *start, size_t size, bool is_written) {
    if (!checks_twice || !size)
        return;
    if ((size_t)start < PAGE || size > LONGEST_CHECK)
        return intelligen_avoid_if_known(SITE, 4 + is_written);
    const void *bad = __asan_region_is_poisoned(start, size);
    if (bad)
        intelligen_avoid_if_known(SITE, 2 * intelligen_is_freed(bad) + is_written);
}

#define COPY(stand_in, copy) \
    void *copy(void *to, const void *from, size_t size); \
    UNCHECKED void *stand_in(void *to, const void *from, size_t size) { \
        check(from, size, false); \
        check(to, size, true); \
        LAST copy(to, from, size); \
    }

COPY(REPLACES(__asan_memcpy), __asan_memcpy)
COPY(REPLACES(__asan_memmove), __asan_memmove)

int __sanitizer_get_ownership(const volatile void *block);

UNCHECKED bool intelligen_is_bad_free(const void *block) { return checks_twice && !__sanitizer_get_ownership(block); }

void *__asan_memset(void *to, int value, size_t size);

UNCHECKED void *REPLACES(__asan_memset)(void *to, int value, size_t size) {
    check(to, size, true);
    LAST __asan_memset(to, value, size);
}
#else
bool intelligen_is_freed(const void *address) { return false; }
bool intelligen_is_bad_free(const void *block) { return false; }
#endif

void REPLACES(__assert_fail)(const char *condition, const char *file, unsigned line, const char *function) {
    intelligen_avoid_if_known(SITE, line);
    __assert_fail(condition, file, line, function);
}

void REPLACES(abort)(void) {
    intelligen_avoid_if_known(SITE, 0);
    abort();
}

/* Code outside the library may hold a lock, so its faults always end the process. */
UNCHECKED static void on_fault(int signal, siginfo_t *info, void *context) {
#ifdef __x86_64__
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    size_t place = registers[REG_RIP], stack = registers[REG_RSP], frame = registers[REG_RBP];
    if (place > (size_t)intelligen_text_first && place < (size_t)intelligen_text_last) {
        bool is_overflow = (size_t)info->si_addr - stack + LARGEST_FRAME < 2 * LARGEST_FRAME;
        size_t callers = !is_overflow && frame - stack < LARGEST_FRAME ? site_of((struct frame *)frame, SITE_DEPTH) : 0;
        intelligen_avoid_if_known(callers ^ (place - (size_t)__executable_start) << 8, (size_t)info->si_addr < PAGE);
    }
#endif
    LAST next_handlers[signal].sa_sigaction(signal, info, context);
}

/* Puts our handlers before the sanitizer's. */
void intelligen_watch_for_crashes(bool has_crashed) {
    checks_twice = has_crashed;
    const int signals[] = {SIGSEGV, SIGFPE};
    for (size_t index = 0; index < sizeof signals / sizeof *signals; index++) {
        struct sigaction *next = &next_handlers[signals[index]];
        struct sigaction ours = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
        if (sigaction(signals[index], NULL, next) == 0 && next->sa_flags & SA_SIGINFO)
            sigaction(signals[index], &ours, NULL);
    }
}
