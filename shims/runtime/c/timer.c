/* libFuzzer notices a hang by SIGALRM. The library may neither block that signal, nor take it or its timer over. */
#include "runtime.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

unsigned REPLACES(alarm)(unsigned seconds) { return 0; }

int REPLACES(setitimer)(int which, const struct itimerval *wanted, struct itimerval *old) {
    if (old)
        *old = (struct itimerval){0};
    return 0;
}

sighandler_t REPLACES(signal)(int number, sighandler_t handler) {
    return number == SIGALRM ? SIG_DFL : signal(number, handler);
}

int REPLACES(sigaction)(int number, const struct sigaction *wanted, struct sigaction *old) {
    return sigaction(number, number == SIGALRM ? NULL : wanted, old);
}

static int with_alarm_let_through(int result) {
    sigset_t alarm;
    /* The other one tells an endless loop from long work. See cycle.rs. */
    sigemptyset(&alarm), sigaddset(&alarm, SIGALRM), sigaddset(&alarm, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    return result;
}

int REPLACES(sigprocmask)(int how, const sigset_t *set, sigset_t *old) {
    return with_alarm_let_through(sigprocmask(how, set, old));
}

int REPLACES(pthread_sigmask)(int how, const sigset_t *set, sigset_t *old) {
    return with_alarm_let_through(pthread_sigmask(how, set, old));
}
