/* Waits for descriptors that take no time. What a peer or a file has to give is there from the start, so nothing more would come. */
#include "runtime.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

/* An event loop runs until it is stopped, so an input ends after this many waits. */
#define MOST_WAITS 200
#define MOST_DESCRIPTORS 256
#define MILLISECOND 1000000
#define FOR_EVER (-1)

static __thread unsigned waits;

void intelligen_reset_waits(void) { waits = 0; }

/* No destructor runs in an input that ends here, so the loops' descriptors pile up. The lowest stay, since globals may hold them. */
static _Noreturn void stop_waiting(void) {
    if (fcntl(MOST_DESCRIPTORS, F_GETFD) >= 0)
        for (int descriptor = MOST_DESCRIPTORS / 2; descriptor < 2 * MOST_DESCRIPTORS; descriptor++)
            close(descriptor);
    intelligen_abandon();
}

void intelligen_count_wait(void) {
    if (intelligen_is_guarded() && ++waits > MOST_WAITS)
        stop_waiting();
}

/* In milliseconds. Only a thread of the library's own could still make a descriptor ready. */
static int patience(int64_t limit) { return limit && intelligen_library_has_threads() ? 10 : 0; }

static int after_wait(int ready, int64_t limit) {
    intelligen_count_wait();
    if (!ready && limit < 0)
        stop_waiting();
    if (!ready)
        intelligen_pass_time(limit);
    return ready;
}

static int64_t of_milliseconds(int limit) { return (int64_t)limit * MILLISECOND; }
static int64_t of_span(uint64_t seconds, uint64_t nanoseconds) { return (seconds * 1000 * MILLISECOND + nanoseconds) & INT64_MAX; }

int REPLACES(poll)(struct pollfd *watched, nfds_t count, int limit) {
    if (!intelligen_is_guarded())
        return poll(watched, count, limit);
    return after_wait(poll(watched, count, patience(limit)), of_milliseconds(limit));
}

int REPLACES(ppoll)(struct pollfd *watched, nfds_t count, const struct timespec *span, const sigset_t *mask) {
    if (!intelligen_is_guarded())
        return ppoll(watched, count, span, mask);
    int64_t limit = span ? of_span(span->tv_sec, span->tv_nsec) : FOR_EVER;
    return after_wait(poll(watched, count, patience(limit)), limit);
}

static int UNSEEN(select_within)(int count, fd_set *readers, fd_set *writers, fd_set *failures, int64_t limit) {
    struct timeval briefly = {0, 1000 * patience(limit)};
    return after_wait(select(count, readers, writers, failures, &briefly), limit);
}

int REPLACES(select)(int count, fd_set *readers, fd_set *writers, fd_set *failures, struct timeval *span) {
    if (!intelligen_is_guarded())
        return select(count, readers, writers, failures, span);
    return UNSEEN(select_within)(count, readers, writers, failures, span ? of_span(span->tv_sec, 1000ull * span->tv_usec) : FOR_EVER);
}

int REPLACES(pselect)(int count, fd_set *readers, fd_set *writers, fd_set *failures, const struct timespec *span, const sigset_t *mask) {
    if (!intelligen_is_guarded())
        return pselect(count, readers, writers, failures, span, mask);
    return UNSEEN(select_within)(count, readers, writers, failures, span ? of_span(span->tv_sec, span->tv_nsec) : FOR_EVER);
}

int REPLACES(epoll_wait)(int set, struct epoll_event *events, int room, int limit) {
    if (!intelligen_is_guarded())
        return epoll_wait(set, events, room, limit);
    return after_wait(epoll_wait(set, events, room, patience(limit)), of_milliseconds(limit));
}

int REPLACES(epoll_pwait)(int set, struct epoll_event *events, int room, int limit, const sigset_t *mask) {
    return intelligen_is_guarded() ? UNSEEN(epoll_wait)(set, events, room, limit) : epoll_pwait(set, events, room, limit, mask);
}
