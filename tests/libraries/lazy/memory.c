/* Copies, libc, and blocks that are freed or grown. */
#include "cases.h"

CASE(a_struct_copied_out_has_valid_pointers, "0 1", struct message *p) {
    struct message copy = *p;
    sink = copy.first->value + copy.body.bytes[0];
    return copy.first != p->first ? 2 : copy.magic == 0x0badf00d;
}

CASE(a_copied_pointer_is_null_where_checked, "0 1", struct node *p) {
    struct node copy = *p;
    return copy.next != NULL;
}

CASE(an_array_copied_out_has_valid_pointers, "1", void *p) {
    struct span spans[3];
    memcpy(spans, p, sizeof spans);
    sink = spans[2].bytes[0];
    return 1;
}

CASE(a_scalar_copied_out_gets_its_constants, "0 1", char *p) {
    uint32_t magic;
    memcpy(&magic, p + 1, sizeof magic);
    return magic == 0x89504e47;
}

static int small_by_value(struct span span) { return span.bytes[0] == 'x'; }

CASE(structs_passed_by_value_have_valid_pointers, "1 2", struct message *p) {
    return small_by_value(p[1].body) + by_value_in_other_unit(*p);
}

CASE(an_untyped_copy_on_the_heap_gets_its_pointers, "0 1 ended", void *p) {
    static struct node storage;
    struct node *copy = &storage;
    copy_untyped(copy, p, sizeof *copy);
    return copy->next->value == 0x7e57ab1e;
}

CASE(an_untyped_copy_on_the_stack_does_not_crash, "ended", void *p) {
    struct span copy;
    copy_untyped(&copy, p, sizeof copy);
    return copy.bytes[3];
}

CASE(a_copy_between_blocks_stays_invented, "0 1", void **p) {
    copy_untyped(p[0], p[1], sizeof(struct message));
    struct node *first = ((struct message *)p[0])->first;
    return first->value == 0x1234abcd;
}

CASE(what_is_set_or_copied_in_is_kept, "1", char *p) {
    memset(p, 7, 5);
    memcpy(p + 5, "abc", 3);
    memmove(p + 1, p, 8);
    return p[5] == 7 && p[6] == 'a' && p[8] == 'c';
}

CASE(literals_are_offered, "0 1 2 3", char **p) {
    sink = strlen(p[0]);
    if (!strcmp(p[0], "first keyword"))
        return 1;
    if (!strcmp("second \"keyword\"\\", p[0]))
        return 2;
    return memcmp(p[1], "\x89PNG\0\r\n", 7) ? 0 : 3;
}

CASE(libc_and_the_library_see_the_same_string, "1 2", char *p) {
    size_t length = strlen(p), counted = 0;
    while (p[counted])
        counted++;
    return length != counted ? 0 : length ? 1 : 2;
}

CASE(what_libc_writes_is_kept, "1", char **p) {
    strcpy(p[0], "ab");
    strcat(p[0], "cd");
    sprintf(p[1], "%s-%d", p[0], 5);
    snprintf(p[2], 16, "%s!", p[1]);
    char *end = p[3];
    long number = strtol(p[1] + 5, (char **)end, 10);
    return p[2][3] == 'd' && p[2][6] == '!' && !p[1][6] && number == 5 && *(char **)end == p[1] + 6;
}

CASE(a_printed_string_is_invented, "0 1", char *p) {
    char line[8];
    return snprintf(line, sizeof line, "%s", p) > 0;
}

CASE(a_copy_longer_than_a_block_ends_the_input, "ended", char **p) {
    memcpy(p[0], p[1], (size_t)1 << 40);
    return 0;
}

CASE(an_invented_stream_ends_the_input, "ended", FILE **p) { return fputs("text", *p); }

CASE(an_invented_lock_is_free, "0", pthread_mutex_t *lock) {
    return pthread_mutex_lock(lock) + pthread_mutex_unlock(lock);
}

CASE(invented_blocks_can_be_freed, "1", struct node *node) {
    while (node) {
        struct node *next = node->next;
        free(node);
        node = next;
    }
    return 1;
}

CASE(a_freed_block_ends_the_input, "ended", struct node *node) {
    free(node);
    return node->value;
}

CASE(a_reallocated_block_keeps_its_content, "1", struct span *span) {
    span->bytes[2] = 'k';
    char seen = span->bytes[9];
    char *grown = realloc(span->bytes, 100);
    int kept = grown[2] == 'k' && grown[9] == seen;
    grown[99] = 0;
    free(grown);
    return kept;
}

CASE(a_reallocated_block_has_its_exact_size, "crash heap-buffer-overflow", struct span *span) {
    volatile char *grown = realloc(span->bytes, 100);
    return grown[100];
}

CASE(a_copy_into_the_librarys_memory_is_checked, "crash stack-buffer-overflow", struct span *span) {
    char own[16];
    memcpy(own, span->bytes, span->length);
    sink = (long)own;
    return 0;
}

CASE(a_long_string_overflows_the_librarys_memory, "crash stack-buffer-overflow", char *p) {
    char own[4];
    strcpy(own, p);
    sink = (long)own;
    return 0;
}

/* Makes whichever accesses the input asks for. */
CASE(no_sequence_of_accesses_leaves_the_store, "0 ended", uint8_t *script) {
    char *a = *(char **)(script + 512), *b = *(char **)(script + 520);
    for (int step = 0; step < 24; step++) {
        uint8_t operation = script[step * 2];
        size_t number = script[step * 2 + 1];
        char *other = a;
        switch (operation % 12) {
        case 0: a = b, b = other; break;
        case 1: a += number * 255; break;
        case 2: a -= number % 8; break;
        case 3: memmove(a, b, number * 16); break;
        case 4: memset(a, operation, number); break;
        case 5: sink = strlen(a); break;
        case 6: sink = memcmp(a, b, number); break;
        case 7: sink = a[number]; break;
        case 8: sprintf(a, "%*d", (int)number * 200, 1); break;
        case 9: strncpy(a, "text", number); break;
        case 10: b = *(char **)(script + 528 + step * 8); break;
        case 11: free(number < 32 ? b : NULL); break;
        }
    }
    return 0;
}
