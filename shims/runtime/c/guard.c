/* The jump that abandons a call. See guard.rs. */
#include "runtime.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

typedef void thunk(const uint64_t *arguments, uint64_t *result);
bool intelligen_survives_exit(void);

static __thread jmp_buf *innermost;

/* These two save no signal mask, so they make no system call. AddressSanitizer
 * intercepts _longjmp, and clears its marks from the frames that are skipped. */
bool intelligen_run_guarded(thunk *call, const uint64_t *arguments, uint64_t *result) {
    jmp_buf here;
    jmp_buf *const outer = innermost;
    innermost = &here;
    if (_setjmp(here)) {
        innermost = outer;
        return false;
    }
    call(arguments, result);
    innermost = outer;
    return true;
}

bool intelligen_is_guarded(void) { return innermost; }

_Noreturn void intelligen_abandon(void) {
    if (innermost)
        _longjmp(*innermost, 1);
    /* One of the library's own threads, which has no call to return from. */
    pthread_exit(NULL);
}

/* Memory that is zero, or as AddressSanitizer's malloc left it. */
static bool is_unset(const struct __jmp_buf_tag *target) {
    const long *registers = target->__jmpbuf;
    return registers[0] == registers[1] && registers[1] == registers[6] && registers[6] == registers[7];
}

/* A library may jump to a buffer that its caller was to set. Ours is the call's guard. */
void REPLACES(longjmp)(jmp_buf target, int value) {
    is_unset(target) ? intelligen_abandon() : longjmp(target, value);
}

void REPLACES(_longjmp)(jmp_buf target, int value) {
    is_unset(target) ? intelligen_abandon() : _longjmp(target, value);
}

void REPLACES(siglongjmp)(sigjmp_buf target, int value) {
    is_unset(target) ? intelligen_abandon() : siglongjmp(target, value);
}

/* Once `exit` is known to be how the library reports errors, it only ends the input. */
void REPLACES(exit)(int status) {
    if (innermost && intelligen_survives_exit())
        intelligen_abandon();
    exit(status);
}

/* Destructors of globals may insist on a cleanup that no harness makes, and a crash there would lose a run's coverage. */
int REPLACES(__cxa_atexit)(void (*destructor)(void *), void *object, void *module) { return 0; }

static pid_t fuzzer;
__attribute__((constructor)) static void note_fuzzer(void) { fuzzer = getpid(); }

/* libFuzzer notices only `exit`. A child of the library's ends as it asks to. */
void REPLACES(_exit)(int status) {
    if (innermost && getpid() == fuzzer)
        UNSEEN(exit)(status);
    _exit(status);
}

void REPLACES(_Exit)(int status) { UNSEEN(_exit)(status); }
