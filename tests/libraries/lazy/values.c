/* Scalars, pointers and the constants that they are compared with. */
#include "cases.h"

CASE(a_value_is_invented_once, "1", volatile uint32_t *p) { return p[3] == p[3]; }

CASE(marks_are_exact_to_the_byte, "1 2", volatile uint8_t *p) {
    p[1] = 0xab;
    uint32_t word = *(volatile uint32_t *)p;
    if ((word >> 8 & 0xff) != 0xab || p[0] != (word & 0xff) || p[3] != word >> 24)
        return 0;
    return p[2] ? 1 : 2;
}

CASE(nested_magic_values_are_offered, "0 1 2 3 4", void *p) {
    struct message *message = p;
    if (message->magic != 0xfeedc0de)
        return 0;
    if (message->body.length != 0x1122334455667788)
        return 1;
    struct node *node = message->first;
    int value = node->value;
    if (value != -123456)
        return 2;
    return *(uint16_t *)node->next == 0xbeef ? 4 : 3;
}

CASE(a_reloaded_field_gets_every_constant, "0 1 2 3", struct node *node) {
    sink = node->value;
    if (node->value == 0x10203040)
        return 1;
    switch (node->value) {
    case 0x7abc0001: return 2;
    case -0x7abc0002: return 3;
    }
    return 0;
}

struct bits {
    uint64_t low : 5, middle : 40, high : 19;
};

CASE(constants_pass_through_masks_and_shifts, "0 1 2", struct bits *bits) {
    if (bits->middle == 0xabcdef0123)
        return 1;
    return (((uint64_t *)bits)[1] >> 16 & 0xffffffff) == 0xcafef00d ? 2 : 0;
}

static bool is_wanted(long number) { return number == -0x1234567; }
static int element(int *array, int index) { return array[index]; }

CASE(constants_pass_through_calls_and_casts, "0 1", int *array) { return is_wanted(element(array, 7)); }

CASE(both_sides_of_a_bound_are_offered, "0 1", uint64_t *p) {
    return *p > 0x4000000000000000 && *p < 0x4000000000000002;
}

CASE(a_bool_is_0_or_1, "0 1", bool *flag) {
    sink = *flag;
    return *(volatile uint8_t *)flag;
}

CASE(floats_are_invented, "0 1", long double *p) {
    sink = p[1] > 0;
    return *(double *)p < 0;
}

CASE(an_atomic_update_reads_first, "0 1", int *p) {
    int old = __atomic_fetch_or(p, 0, __ATOMIC_SEQ_CST);
    return old == __atomic_load_n(p, __ATOMIC_ACQUIRE) ? old != 0 : 2;
}

CASE(other_units_are_hooked_too, "0 1", struct node *node) { return value_in_other_unit(node); }

CASE(a_chain_ends_with_the_input, "1 2 3", struct node *node) {
    int length = 0;
    for (; node; node = node->next)
        length++;
    return length < 3 ? length : 3;
}

static int depth(struct node *node) { return node ? 1 + depth(node->next) : 0; }

CASE(a_callee_may_do_the_null_check, "0 1", struct message *message) { return depth(message->first) > 0; }

CASE(an_unchecked_pointer_is_never_null, "1", struct message *message) {
    struct node *node = message->first;
    do {
        sink = node->value;
        node = node->next;
    } while (node);
    return 1;
}

CASE(a_check_in_a_callee_does_not_cover_the_caller, "1", struct message *message) {
    sink = depth(message->first);
    sink = message->first->value;
    return 1;
}

CASE(an_asserted_pointer_is_never_null, "1", struct node *node) {
    assert(node->next != NULL);
    return 1;
}

CASE(a_chain_with_no_end_is_cut, "ended", struct node *node) {
    for (;; node = node->next)
        sink = node->value;
}

CASE(an_integer_that_is_cast_is_a_pointer, "0 1", uint64_t *p) {
    uint64_t address = *p;
    return *(int *)(uintptr_t)address == 0x600dcafe;
}

union either {
    long number;
    int *pointer;
};

CASE(the_wrong_member_of_a_union_ends_the_input, "ended", union either *either) {
    sink = either->number;
    return *either->pointer;
}

CASE(running_off_the_end_ends_the_input, "ended", char *p) {
    for (;;)
        *p++ = 1;
}

CASE(running_off_the_start_ends_the_input, "ended", int *p) { return p[-1]; }

CASE(a_wild_index_ends_the_input, "1 ended", struct span *span) {
    char *at = span->bytes + span->length;
    *at = 1;
    return 1;
}

CASE(a_loop_with_no_end_is_cut, "ended", volatile int *p) {
    for (;;)
        sink = *p, copy_untyped(&p, &p, 0);
}

CASE(globals_are_put_back, "1", struct node *node) {
    static struct node *last;
    static _Thread_local int calls;
    int is_first = !last && !calls++;
    last = node;
    return is_first;
}

CASE(an_index_into_the_librarys_memory_is_checked, "crash heap-buffer-overflow", struct message *message) {
    char *own = malloc(8);
    own[message->first->value & 15] = 1;
    sink = (long)own;
    free(own);
    return 0;
}

CASE(a_use_after_a_failed_check_is_a_crash, "crash SEGV", struct node *node) {
    if (!node->next)
        sink = 0;
    return node->next->value;
}
