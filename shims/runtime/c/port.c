/* Records what the C's calls give, and compares that with what the same calls give in its port. See port.rs. */
#include "runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool intelligen_was_refused_memory(void);
char *intelligen_show(char *to, const char *label, const unsigned char *start, size_t size, size_t from);
void *__asan_region_is_poisoned(const void *start, size_t size);
void *UNSEEN(malloc)(size_t), *UNSEEN(calloc)(size_t, size_t), *UNSEEN(realloc)(void *, size_t), UNSEEN(free)(void *);
int UNSEEN(posix_memalign)(void **, size_t, size_t);

/* An input that gives more is compared only so far. */
#define RECORD_SIZE (4 << 20)
#define LONGEST_BLOCK 4096
#define SHOWN_BEFORE 24

enum { NOT_COMPARING, RECORDING, COMPARING };

static void *port;
static int comparison;
static bool is_on_port, lacks_a_twin;
static const char *compared_call;
/* Each entry is the addresses of its call's name and its label, then its size and its bytes. */
static unsigned char *record;
static size_t recorded, compared;
static struct { uintptr_t start, end; } port_variables[4];

static int find_variables(struct dl_phdr_info *object, size_t size, void *path) {
    size_t count = 0;
    for (int at = 0; at < object->dlpi_phnum && !strcmp(object->dlpi_name, path); at++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[at];
        uintptr_t start = segment->p_type == PT_TLS ? (uintptr_t)object->dlpi_tls_data : object->dlpi_addr + segment->p_vaddr;
        if (start && count < 4 && (segment->p_type == PT_TLS || (segment->p_type == PT_LOAD && segment->p_flags & PF_W)))
            port_variables[count].start = start & ~7ul, port_variables[count++].end = start + segment->p_memsz;
    }
    return count > 0;
}

/* Gives the reason if it fails. The port's allocations are tracked like the C's, so that the harness treats its objects alike. */
const char *intelligen_open_port(const char *path) {
    void **allocators = (port = dlopen(path, RTLD_NOW)) ? dlsym(port, "INTELLIGEN_ALLOCATORS") : NULL;
    if (!allocators)
        return dlerror();
    void *ours[] = {UNSEEN(malloc), UNSEEN(calloc), UNSEEN(realloc), UNSEEN(free), UNSEEN(posix_memalign)};
    memcpy(allocators, ours, sizeof ours);
    record = malloc(RECORD_SIZE);
    return NULL;
}

void intelligen_begin_on_c(void) { comparison = RECORDING, recorded = 0, is_on_port = lacks_a_twin = false; }

bool intelligen_begin_on_port(void) { return comparison = COMPARING, compared = 0, is_on_port = recorded && !lacks_a_twin; }

/* Its thread-local variables exist only once it has used them. */
void intelligen_end_on_port(const char *path) { dl_iterate_phdr(find_variables, (void *)path); }

void intelligen_search_port(const void *search, void (*search_range)(const void *, uintptr_t, uintptr_t)) {
    for (size_t at = 0; at < 4; at++)
        search_range(search, port_variables[at].start, port_variables[at].end);
}

void intelligen_no_twin(void) { lacks_a_twin = true; }

/* `dlsym` also finds what the port only links, such as libc's functions. */
void *intelligen_either(const char *symbol, void *own, void **twin) {
    if (port && !*twin)
        *twin = dlsym(port, symbol) ?: own;
    lacks_a_twin |= *twin == own;
    return is_on_port ? *twin : own;
}

static bool is_readable(const void *start, size_t size) {
#if __has_feature(address_sanitizer)
    return start && size < RECORD_SIZE && !__asan_region_is_poisoned(start, size);
#else
    return false;
#endif
}

static void compare(const char *label, const unsigned char *start, size_t size) {
    struct { const char *call, *label; size_t size; } entry = {compared_call, label, size}, known;
    if (comparison == RECORDING && recorded + sizeof entry + size > RECORD_SIZE)
        comparison = NOT_COMPARING;
    if (comparison == RECORDING) {
        memcpy(mempcpy(record + recorded, &entry, sizeof entry), start, size);
        recorded += sizeof entry + size;
    }
    if (comparison != COMPARING || compared == recorded)
        return;
    const unsigned char *expected = record + compared + sizeof known;
    memcpy(&known, record + compared, sizeof known);
    compared += sizeof known + known.size;
    /* The harness has made another call than it did on the C, or one of the two has had less memory. */
    if (known.call != entry.call || known.label != label || intelligen_was_refused_memory())
        comparison = NOT_COMPARING;
    if (comparison != COMPARING || (known.size == size && !memcmp(expected, start, size)))
        return;
    intelligen_avoid_if_known(SITE, (size_t)label - (size_t)__executable_start);
    size_t same = 0;
    while (same < size && same < known.size && start[same] == expected[same])
        same++;
    size_t from = same > SHOWN_BEFORE ? same - SHOWN_BEFORE : 0;
    char report[2048], *end = report;
    end += sprintf(end, "==0==ERROR: Property: port-differs: after `%.200s`, %.200s", compared_call, label);
    intelligen_show(intelligen_show(end, "C:   ", expected, known.size, from), "port:", start, size, from);
    intelligen_report(report);
    abort();
}

void intelligen_same_call(const char *function) {
    compared_call = function;
    compare("", (const unsigned char *)"", 0);
}

void intelligen_same_number(const char *label, long double number) {
    char text[64];
    if (comparison != NOT_COMPARING)
        compare(label, (unsigned char *)text, snprintf(text, sizeof text, number == number ? "%.21Lg" : "nan", number));
}

bool intelligen_is_there(const void *start, size_t size) { return comparison != NOT_COMPARING && is_readable(start, size); }

void intelligen_same_span(const char *label, const void *start, int64_t size) {
    bool is_there = size > 0 && intelligen_is_there(start, size);
    compare(label, is_there ? start : "", is_there ? size : 0);
}

void intelligen_same_bytes(const void *start, int64_t size) { intelligen_same_span("the bytes that it gives", start, size); }

void intelligen_same_output(const void *start, int64_t size) { intelligen_same_span("its output", start, size); }

/* For memory of which the call does not say how much it has written. */
void intelligen_same_block(const char *label, const void *start) {
    size_t size = LONGEST_BLOCK;
#if __has_feature(address_sanitizer)
    const char *end = __asan_region_is_poisoned(start, size);
    size = end ? end - (const char *)start : size;
#endif
    intelligen_same_span(label, start, size);
}

UNCHECKED void intelligen_same_text(const void *text) {
    const volatile char *end = text;
    while (comparison != NOT_COMPARING && text && *end)
        end++;
    intelligen_same_span("the text that it gives", text, end - (const char *)text);
}
