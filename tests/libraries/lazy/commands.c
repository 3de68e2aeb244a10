/* Function pointers, and the checks that a dispatcher makes of its commands. */
#include "cases.h"

CASE(an_invented_function_gives_an_invented_result, "0 1", int (**function)(void)) { return (*function)() != (*function)(); }

CASE(an_invented_allocator_gives_a_new_block_each_time, "1", int *(**allocate)(size_t)) {
    int *first = (*allocate)(4), *second = (*allocate)(4);
    *first = 1, *second = 2;
    return *first;
}

CASE(an_invented_function_with_no_result_ends_the_input, "ended", void (**fail)(void)) { return (*fail)(), 0; }

CASE(an_invented_function_that_is_to_fill_a_variable_ends_the_input, "ended", int (**get)(int **)) {
    int *found;
    return (*get)(&found) ? 0 : *found;
}

CASE(a_member_gets_the_functions_that_any_unit_puts_there, "0 1 2", struct codec *codec) {
    int result = codec->step(codec);
    return result == -77777 ? 1 : result == -88888 ? 2 : 0;
}

CASE(an_invented_thread_is_not_joined, "ended", pthread_t *thread) { return pthread_join(*thread, NULL); }

struct record {
    uint32_t size;
    void *memory;
};

struct handle {
    uint32_t size;
    void *entry;
    struct { uint16_t version; int *state; } *inner;
};

struct request {
    uint32_t size, command, count, total, id;
    struct handle *handle;
    struct record *records;
};

GOAL(a_dispatcher, 6, struct request *request) {
    if (request->size != sizeof *request)
        return 0;
    if (kind_in_other_unit(request->command) != 2)
        return 1;
    struct handle *handle = request->handle;
    if (!handle || handle->size != sizeof *handle)
        return 2;
    if (handle->entry != a_dispatcher)
        return 3;
    if (!handle->inner || handle->inner->version != 0x302)
        return 4;
    for (int at = 0; at < 40; at++)
        if (request->records[at].size != sizeof(struct record) || !request->records[at].memory)
            return 5;
    return 6;
}

GOAL(a_computed_size, 3, struct request *request) {
    if (request->count < 100000)
        return 0;
    if (request->total != 0x1234 + request->count * 12)
        return 1;
    return request->id - 0x31000000 == 0x777777 ? 3 : 2;
}

GOAL(a_value_further_along_a_list, 1, struct request *request) {
    struct node nodes[9], *node = nodes;
    for (int at = 0; at < 9; at++)
        nodes[at] = (struct node){0x1010101 * (at + 3), at < 8 ? &nodes[at + 1] : NULL};
    int id = request->id;
    while (node && node->value != id)
        node = node->next;
    return node == &nodes[7];
}

GOAL(a_code_in_a_big_endian_stream, 1, uint32_t *words) { return __builtin_bswap32(words[1]) >> 8 == 0x5a01b3; }
