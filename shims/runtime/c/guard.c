/* The jump that abandons a call. See guard.rs. */
#include "runtime.h"

#include <pthread.h>
#include <setjmp.h>

typedef void thunk(const uint64_t *arguments, uint64_t *result);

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

_Noreturn void intelligen_abandon(void) {
    if (innermost)
        _longjmp(*innermost, 1);
    /* One of the library's own threads, which has no call to return from. */
    pthread_exit(NULL);
}
