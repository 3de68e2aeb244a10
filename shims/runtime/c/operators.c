/* C++'s `new` and `delete`, by their mangled names, so that heap/mod.rs knows which objects are live. */
#include "runtime.h"

void *intelligen_heap_add_cxx(void *block, size_t size);
bool intelligen_heap_remove(void *block);

void *_Znwm(size_t size);
void *_Znam(size_t size);
void _ZdlPv(void *block);
void _ZdaPv(void *block);

void *REPLACES(_Znwm)(size_t size) { return intelligen_heap_add_cxx(_Znwm(size), size); }
void *REPLACES(_Znam)(size_t size) { return intelligen_heap_add_cxx(_Znam(size), size); }

void REPLACES(_ZdlPv)(void *block) {
    if (block && intelligen_heap_remove(block))
        _ZdlPv(block);
}

void REPLACES(_ZdaPv)(void *block) {
    if (block && intelligen_heap_remove(block))
        _ZdaPv(block);
}

void REPLACES(_ZdlPvm)(void *block, size_t size) { UNSEEN(_ZdlPv)(block); }
void REPLACES(_ZdaPvm)(void *block, size_t size) { UNSEEN(_ZdaPv)(block); }
