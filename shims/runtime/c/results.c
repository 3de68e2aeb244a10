/* Uses what the library hands out, and compares results. Reproducers have the same functions in a plainer form. */
#include "runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool intelligen_is_callers_memory(const void *address);

void *__asan_region_is_poisoned(const void *start, size_t size);
void __msan_check_mem_is_initialized(const volatile void *start, size_t size);
size_t __sanitizer_get_allocated_size(const volatile void *block);
int __sanitizer_get_ownership(const volatile void *block);

/* A length that is too large shows within this much. */
#define LONGEST_USE (1 << 24)
/* A report shows this many bytes, from a little before the first difference. */
#define SHOWN 48

/* Triage knows by these functions' frames that it was the harness that read. */
#define KEEPS_FRAME __attribute__((disable_tail_calls))

struct intelligen_bytes {
    unsigned char *start;
    size_t size;
};

KEEPS_FRAME void intelligen_use_bytes(const void *start, int64_t size) {
    if (!start || size <= 0)
        return;
    size = size < LONGEST_USE ? size : LONGEST_USE;
#if __has_feature(address_sanitizer)
    const volatile char *bad = __asan_region_is_poisoned(start, size);
    if (bad && !intelligen_is_callers_memory(start)) {
        intelligen_avoid_if_known(SITE, 0);
        (void)*bad;
    }
#elif __has_feature(memory_sanitizer)
    /* Only AddressSanitizer can tell what lies past the end of a block. */
    bool is_too_long = __sanitizer_get_ownership(start) && (size_t)size > __sanitizer_get_allocated_size(start);
    if (!is_too_long && !intelligen_is_callers_memory(start))
        __msan_check_mem_is_initialized(start, size);
#endif
}

UNCHECKED void intelligen_use_text(const void *text) {
#if __has_feature(address_sanitizer) || __has_feature(memory_sanitizer)
    /* Volatile, or the loop would become a call of `strlen`, which reports before we can ask whose memory it is. */
    const volatile char *end = text;
    while (text && *end++) {}
    intelligen_use_bytes(text, end - (const char *)text);
#endif
}

/* A size beyond the buffer is how some functions say what they would need. */
KEEPS_FRAME void intelligen_use_output(const void *start, int64_t size) {
#if __has_feature(memory_sanitizer)
    if (size > 0 && __sanitizer_get_ownership(start) && (size_t)size <= __sanitizer_get_allocated_size(start))
        __msan_check_mem_is_initialized(start, size);
#endif
}

void intelligen_copy(struct intelligen_bytes *copy, const void *start, size_t size) {
    intelligen_use_bytes(start, size);
    *copy = (struct intelligen_bytes){memcpy(intelligen_heap_add(calloc(1, size + 1), size + 1, SITE), start, size), size};
}

char *intelligen_show(char *to, const char *label, const unsigned char *start, size_t size, size_t from) {
    if (!start)
        return to + sprintf(to, "\n%s a failure", label);
    to += sprintf(to, "\n%s %zu bytes, from byte %zu \"", label, size, from);
    for (size_t at = from; at < size && at < from + SHOWN; at++) {
        bool is_plain = start[at] >= ' ' && start[at] <= '~' && start[at] != '"' && start[at] != '\\';
        to += sprintf(to, is_plain ? "%c" : "\\%03o", start[at]);
    }
    return to + sprintf(to, "\"");
}

void intelligen_expect(const char *kind, const char *property, const void *start, size_t size, const struct intelligen_bytes *actual) {
    if (actual->start && actual->size == size && !memcmp(start, actual->start, size))
        return;
    intelligen_avoid_if_known(SITE, 0);
    size_t same = 0;
    while (same < size && same < actual->size && ((const unsigned char *)start)[same] == actual->start[same])
        same++;
    size_t from = same > SHOWN / 2 ? same - SHOWN / 2 : 0;
    char report[1024 + 8 * SHOWN], *end = report;
    end += sprintf(end, "==0==ERROR: Property: %s: %.600s", kind, property);
    intelligen_show(intelligen_show(end, "expected:", start, size, from), "actual:  ", actual->start, actual->size, from);
    intelligen_report(report);
    abort();
}

void intelligen_expect_at_most(const char *kind, const char *property, size_t bound, size_t actual) {
    if (actual <= bound)
        return;
    intelligen_avoid_if_known(SITE, 0);
    char report[1024];
    sprintf(report, "==0==ERROR: Property: %s: %.600s\nexpected: at most %zu bytes\nactual:   %zu bytes", kind, property, bound, actual);
    intelligen_report(report);
    abort();
}
