/* Stands in for the runtime: it watches every address, and lets every access go on. */
#include <stdbool.h>
#include <stdlib.h>

size_t intelligen_lazy_watch_start = 0, intelligen_lazy_watch_length = -1;
bool intelligen_lazy_is_studied = true;

#define HOOK(name) \
    bool intelligen_lazy_##name(void) { return true; }

HOOK(load) HOOK(store) HOOK(index) HOOK(copy) HOOK(foreign)
HOOK(read) HOOK(read_string) HOOK(write) HOOK(write_string)
HOOK(result) HOOK(compare) HOOK(cases)

void *intelligen_lazy_callee(void *callee) { return callee; }
void intelligen_lazy_function(void) {}
void intelligen_lazy_global(void) {}
void intelligen_lazy_keep_globals(void) {}
void intelligen_abandon(void) { abort(); }
