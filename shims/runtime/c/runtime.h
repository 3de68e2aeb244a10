/* What the runtime's C files share. */
#ifndef INTELLIGEN_RUNTIME_H
#define INTELLIGEN_RUNTIME_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names a function that can be on the stack above the library's. ClusterFuzz tells crashes and leaks
 * apart by their top frames, and skips those that start so. */
#define UNSEEN(name) __libc_intelligen_##name

/* Defines the stand-in that library code gets for a function of libc. The build finds each use
 * in the .c files and renames that symbol in the library's objects. The stand-in is weak, because
 * a library that brings its own version of the function must keep it. */
#define REPLACES(name) __attribute__((weak)) __libc_intelligen_##name

/* A function of a sanitizer's runtime, which is null in builds without that sanitizer. */
#define OPTIONAL __attribute__((weak))

/* For a function that the sanitizers' own code calls, or that reads what they would refuse. */
#define UNCHECKED __attribute__((disable_sanitizer_instrumentation))

/* Returns by a jump, so that the callee takes the library for its caller. */
#define LAST __attribute__((musttail)) return

/* How many callers tell one allocation or crash from another. The first few may be the library's wrappers of malloc. */
#define SITE_DEPTH 4
#define LARGEST_FRAME (1 << 16)
#define SITE site_of(__builtin_frame_address(0), SITE_DEPTH)

/* A macro, so that only a bad free pays for the walk to its site. */
#define CHECK_FREE(block) (intelligen_is_bad_free(block) ? intelligen_avoid_if_known(SITE, 6) : (void)0)

extern const char __executable_start[], etext[];

/* One of our stand-ins is resizing a block, and will update the record itself. */
extern __thread volatile bool intelligen_is_resizing;

_Noreturn void intelligen_abandon(void);
bool intelligen_is_guarded(void);
bool intelligen_heap_refuses(size_t size);
void *intelligen_heap_add(void *block, size_t size, size_t site);
bool intelligen_heap_remove(void *block);
void intelligen_avoid_if_known(size_t site, size_t kind);
bool intelligen_is_bad_free(const void *block);
bool intelligen_is_freed(const void *address);
void intelligen_report(const char *line);
bool intelligen_library_has_threads(void);
void intelligen_pass_time(uint64_t nanoseconds);
void intelligen_count_wait(void);
void intelligen_reset_waits(void);

struct frame {
    const struct frame *outer;
    const char *caller;
};

/* A hash of the callers that is never 0, and the same in any process. Foreign code may keep no frame
 * pointer, so the walk ends there, and at any link that does not lead a little way up the stack. */
UNCHECKED __attribute__((no_sanitize("undefined"))) static inline size_t site_of(const struct frame *frame, int most) {
    size_t site = 0;
    for (int depth = 0; depth < most; depth++, frame = frame->outer) {
        if (frame->caller < __executable_start || frame->caller >= etext)
            break;
        site = (site + (size_t)(frame->caller - __executable_start)) * 0x9e3779b97f4a7c15u;
        if ((size_t)frame->outer - (size_t)frame - 1 >= LARGEST_FRAME)
            break;
    }
    return site | 1;
}

#endif
