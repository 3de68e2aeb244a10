/* C++'s `new` and `delete`, by their mangled names, under the same record and cap as `malloc` and `free`. */
#include "runtime.h"

#include <malloc.h>

void *intelligen_heap_add_cxx(void *block, size_t size, size_t site);

extern const char _ZSt7nothrow;
_Noreturn void _ZSt17__throw_bad_allocv(void);
void *_ZnwmRKSt9nothrow_t(size_t size, const void *nothrow);
void *_ZnamRKSt9nothrow_t(size_t size, const void *nothrow);
void *_ZnwmSt11align_val_tRKSt9nothrow_t(size_t size, size_t align, const void *nothrow);
void *_ZnamSt11align_val_tRKSt9nothrow_t(size_t size, size_t align, const void *nothrow);
void _ZdlPv(void *block);
void _ZdaPv(void *block);
void _ZdlPvSt11align_val_t(void *block, size_t align);
void _ZdaPvSt11align_val_t(void *block, size_t align);

static void *UNSEEN(track)(void *block, size_t size, size_t site) {
    /* The C++ library may delete a block unseen. Where no sanitizer tells, it must stay readable. */
    static bool keeps_memory;
    if (!keeps_memory)
        keeps_memory = true, mallopt(M_MMAP_MAX, 0), mallopt(M_TRIM_THRESHOLD, -1);
    return block ? intelligen_heap_add_cxx(block, size, site) : NULL;
}

static void *UNSEEN(or_throw)(void *block) {
    if (!block)
        _ZSt17__throw_bad_allocv();
    return block;
}

/* A sanitizer would end the process where the throwing form fails. */
#define NEW(form, ...) (intelligen_heap_refuses(size) ? NULL : UNSEEN(track)(form(__VA_ARGS__, &_ZSt7nothrow), size, SITE))

void *REPLACES(_Znwm)(size_t size) { return UNSEEN(or_throw)(NEW(_ZnwmRKSt9nothrow_t, size)); }
void *REPLACES(_Znam)(size_t size) { return UNSEEN(or_throw)(NEW(_ZnamRKSt9nothrow_t, size)); }
void *REPLACES(_ZnwmRKSt9nothrow_t)(size_t size, const void *nothrow) { return NEW(_ZnwmRKSt9nothrow_t, size); }
void *REPLACES(_ZnamRKSt9nothrow_t)(size_t size, const void *nothrow) { return NEW(_ZnamRKSt9nothrow_t, size); }

void *REPLACES(_ZnwmSt11align_val_t)(size_t size, size_t align) {
    return UNSEEN(or_throw)(NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, size, align));
}

void *REPLACES(_ZnamSt11align_val_t)(size_t size, size_t align) {
    return UNSEEN(or_throw)(NEW(_ZnamSt11align_val_tRKSt9nothrow_t, size, align));
}

#define DELETE(call) if (block && intelligen_heap_remove(block)) CHECK_FREE(block), call

void REPLACES(_ZdlPv)(void *block) { DELETE(_ZdlPv(block)); }
void REPLACES(_ZdaPv)(void *block) { DELETE(_ZdaPv(block)); }
void REPLACES(_ZdlPvm)(void *block, size_t size) { DELETE(_ZdlPv(block)); }
void REPLACES(_ZdaPvm)(void *block, size_t size) { DELETE(_ZdaPv(block)); }
void REPLACES(_ZdlPvSt11align_val_t)(void *block, size_t align) { DELETE(_ZdlPvSt11align_val_t(block, align)); }
void REPLACES(_ZdaPvSt11align_val_t)(void *block, size_t align) { DELETE(_ZdaPvSt11align_val_t(block, align)); }
void REPLACES(_ZdlPvmSt11align_val_t)(void *block, size_t size, size_t align) { DELETE(_ZdlPvSt11align_val_t(block, align)); }
void REPLACES(_ZdaPvmSt11align_val_t)(void *block, size_t size, size_t align) { DELETE(_ZdaPvSt11align_val_t(block, align)); }
