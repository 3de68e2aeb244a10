/* The library's comparisons on their way to libFuzzer. Most are dropped here, as it would spend
 * a large part of the time on them. See comparisons/mod.rs. */
#include "runtime.h"

#include <string.h>
#include <strings.h>

enum { DROP, PASS_ON, RECORD, RECORD_LARGE };
unsigned char intelligen_comparison_mode = PASS_ON;
/* Each comparison counts these down. The first says how many may just be dropped, and the second how many more are wanted. */
int64_t intelligen_comparisons_to_drop, intelligen_comparisons_to_see = INT64_MAX;

bool intelligen_comparisons_ran_out(bool may_abandon);
void intelligen_record_numbers(size_t site, uint64_t one, uint64_t other, size_t width, bool is_constant);
void intelligen_record_switch(size_t site, uint64_t value, const uint64_t *cases);
void intelligen_record_bytes(size_t site, const void *one, const void *other, size_t most, bool is_text);

#define CALLER ((size_t)((const char *)__builtin_return_address(0) - __executable_start))
/* A helper that compares two arguments is a different check for each of its callers. */
#define CALLERS (site_of(__builtin_frame_address(0), 2) >> 16)

UNCHECKED static inline int mode_for_next(void) {
    intelligen_comparisons_to_drop = 0;
    if (--intelligen_comparisons_to_see < 0 && intelligen_comparisons_ran_out(intelligen_is_guarded()))
        intelligen_abandon();
    return intelligen_comparison_mode;
}

#define HOOK(stand_in, hook, one_type, other_type, is_large, record) \
    OPTIONAL void hook(one_type, other_type); \
    UNCHECKED __attribute__((noinline)) static void UNSEEN(see##hook)(one_type one, other_type other) { \
        int mode = mode_for_next(); \
        if (mode == RECORD || (mode == RECORD_LARGE && is_large)) \
            record; \
        else if (mode == PASS_ON && hook) \
            LAST hook(one, other); \
    } \
    UNCHECKED void stand_in(one_type one, other_type other) { \
        if (__builtin_expect(--intelligen_comparisons_to_drop < 0, 0)) \
            LAST UNSEEN(see##hook)(one, other); \
    }

/* The first of the two is the constant, if there is one. */
#define NUMBERS(stand_in, hook, type, is_constant) \
    HOOK(stand_in, hook, type, type, !is_constant && sizeof one >= 4 && (one | other) > 0xffffff, \
         intelligen_record_numbers(is_constant ? CALLER : CALLERS, one, other, sizeof one, is_constant))

NUMBERS(REPLACES(__sanitizer_cov_trace_cmp1), __sanitizer_cov_trace_cmp1, uint8_t, false)
NUMBERS(REPLACES(__sanitizer_cov_trace_cmp2), __sanitizer_cov_trace_cmp2, uint16_t, false)
NUMBERS(REPLACES(__sanitizer_cov_trace_cmp4), __sanitizer_cov_trace_cmp4, uint32_t, false)
NUMBERS(REPLACES(__sanitizer_cov_trace_cmp8), __sanitizer_cov_trace_cmp8, uint64_t, false)
NUMBERS(REPLACES(__sanitizer_cov_trace_const_cmp1), __sanitizer_cov_trace_const_cmp1, uint8_t, true)
NUMBERS(REPLACES(__sanitizer_cov_trace_const_cmp2), __sanitizer_cov_trace_const_cmp2, uint16_t, true)
NUMBERS(REPLACES(__sanitizer_cov_trace_const_cmp4), __sanitizer_cov_trace_const_cmp4, uint32_t, true)
NUMBERS(REPLACES(__sanitizer_cov_trace_const_cmp8), __sanitizer_cov_trace_const_cmp8, uint64_t, true)
HOOK(REPLACES(__sanitizer_cov_trace_switch), __sanitizer_cov_trace_switch, uint64_t, uint64_t *, false,
     intelligen_record_switch(CALLER, one, other))

#define BYTES(most, is_text) \
    if (intelligen_comparison_mode == RECORD) \
        intelligen_record_bytes(CALLERS, one, other, most, is_text)

UNCHECKED int REPLACES(memcmp)(const void *one, const void *other, size_t size) {
    BYTES(size, false);
    LAST memcmp(one, other, size);
}

UNCHECKED int REPLACES(bcmp)(const void *one, const void *other, size_t size) {
    BYTES(size, false);
    LAST bcmp(one, other, size);
}

UNCHECKED int REPLACES(strcmp)(const char *one, const char *other) {
    BYTES(SIZE_MAX, true);
    LAST strcmp(one, other);
}

UNCHECKED int REPLACES(strncmp)(const char *one, const char *other, size_t most) {
    BYTES(most, true);
    LAST strncmp(one, other, most);
}

UNCHECKED int REPLACES(strcasecmp)(const char *one, const char *other) {
    BYTES(SIZE_MAX, true);
    LAST strcasecmp(one, other);
}

UNCHECKED int REPLACES(strncasecmp)(const char *one, const char *other, size_t most) {
    BYTES(most, true);
    LAST strncasecmp(one, other, most);
}
