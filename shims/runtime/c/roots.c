/* Where the library can keep a pointer from one input to the next. See heap/search.rs. */
#include "runtime.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

OPTIONAL void __lsan_ignore_object(const void *block);
OPTIONAL int __sanitizer_get_ownership(const volatile void *block);
OPTIONAL size_t __sanitizer_get_allocated_size(const volatile void *block);
OPTIONAL void __asan_init(void);
OPTIONAL int __llvm_profile_write_file(void);
void intelligen_search_port(const void *search, void (*search_range)(const void *, uintptr_t, uintptr_t));

/* Reports each word within [low, high] to `found`. */
struct search {
    uintptr_t low, high;
    void (*found)(void *context, uintptr_t word);
    void *context;
};

#define STRIDE 32

/* It reads the red zones between variables, hence no sanitizer. */
__attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined")))
void intelligen_search_range(const struct search *search, uintptr_t start, uintptr_t end) {
    const uintptr_t low = search->low, span = search->high - low;
    const uintptr_t *words = (const uintptr_t *)start;
    size_t left = end > start ? (end - start) / sizeof *words : 0;
    for (size_t count; left; words += count, left -= count) {
        count = left < STRIDE ? left : STRIDE;
        /* Large tables are mostly zeros, which vector instructions pass at once. */
        uintptr_t any = count < STRIDE;
        for (size_t at = 0; count == STRIDE && at < STRIDE; at++)
            any |= words[at];
        for (size_t at = 0; any && at < count; at++)
            if (words[at] - low <= span)
                search->found(search->context, words[at]);
    }
}

static atomic_bool used_keys[PTHREAD_KEYS_MAX];
static atomic_uint key_limit;

int REPLACES(pthread_setspecific)(pthread_key_t key, const void *value) {
    if (key < PTHREAD_KEYS_MAX && !atomic_exchange(&used_keys[key], true))
        key_limit = key >= key_limit ? key + 1 : key_limit;
    return pthread_setspecific(key, value);
}

/* The buffers of stdin, stdout and stderr. */
static char *stream_buffers[3];

int REPLACES(setvbuf)(FILE *stream, char *buffer, int mode, size_t size) {
    if (stream == stdin || stream == stdout || stream == stderr)
        stream_buffers[(stream == stdout) + 2 * (stream == stderr)] = buffer;
    return setvbuf(stream, buffer, mode, size);
}

#define SEARCH_SECTION(storage, kind)                                                                      \
    extern storage long intelligen_##kind##_first, intelligen_##kind##_last;                               \
    intelligen_search_range(search, (uintptr_t)&intelligen_##kind##_first, (uintptr_t)&intelligen_##kind##_last)

void intelligen_search_roots(const struct search *search) {
    SEARCH_SECTION(, data);
    SEARCH_SECTION(, bss);
    SEARCH_SECTION(, common);
    intelligen_search_port(search, (void *)intelligen_search_range);
    SEARCH_SECTION(__thread, tdata);
    SEARCH_SECTION(__thread, tbss);
    intelligen_search_range(search, (uintptr_t)stream_buffers, (uintptr_t)(stream_buffers + 3));
    for (pthread_key_t key = 0; key < key_limit; key++)
        if (used_keys[key])
            search->found(search->context, (uintptr_t)pthread_getspecific(key));
    /* putenv keeps its argument. */
    for (char **variable = __environ; variable && *variable; variable++)
        search->found(search->context, (uintptr_t)*variable);
}

/* A running thread's stack cannot be searched, so the threads are counted. */
static atomic_int running_threads;

struct start {
    void *(*function)(void *);
    void *argument;
};

static void thread_ended(void *unused) { running_threads--; }

static void *run_thread(void *given) {
    struct start start = *(struct start *)given;
    void *result;
    free(given);
    pthread_cleanup_push(thread_ended, NULL);
    result = start.function(start.argument);
    pthread_cleanup_pop(1);
    return result;
}

int REPLACES(pthread_create)(pthread_t *thread, const pthread_attr_t *options, void *(*function)(void *), void *argument) {
    struct start *start = malloc(sizeof *start);
    if (!start)
        return EAGAIN;
    *start = (struct start){function, argument};
    running_threads++;
    int error = pthread_create(thread, options, run_thread, start);
    if (error) {
        running_threads--;
        free(start);
    }
    return error;
}

bool intelligen_library_has_threads(void) { return running_threads > 0; }

/* False where AddressSanitizer knows that a system library has freed the block behind our back. */
bool intelligen_is_allocated(const void *block) {
    return !__asan_init || !__sanitizer_get_ownership || __sanitizer_get_ownership(block);
}

/* The size of the block that starts there, or 0. Only AddressSanitizer will tell where one starts. A build for
 * coverage must make the same calls and reports no crash, so there any address on the heap has a byte. */
size_t intelligen_block_size(const void *block) {
    extern const char _end[];
    if (__asan_init && __sanitizer_get_ownership)
        return __sanitizer_get_ownership(block) ? __sanitizer_get_allocated_size(block) : 0;
    return __llvm_profile_write_file && (const char *)block > _end && block < sbrk(0);
}

void intelligen_excuse_leak(const void *block) {
    if (__lsan_ignore_object)
        __lsan_ignore_object(block);
}
