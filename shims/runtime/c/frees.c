/* A system library may free a block on record, where no call of it is rewritten. AddressSanitizer is asked
 * about that afterwards. The other builds reuse the address at once, so they must be told as it happens. */
#include "runtime.h"

#include <stdlib.h>

void intelligen_heap_forget(const volatile void *block);

__thread volatile bool intelligen_is_resizing;

static inline void note_freed(const volatile void *block) {
    if (block && intelligen_is_guarded() && !intelligen_is_resizing)
        intelligen_heap_forget(block);
}

#if __has_feature(memory_sanitizer)
void __sanitizer_free_hook(const volatile void *block) { note_freed(block); }
#elif defined(__GLIBC__) && !__has_feature(address_sanitizer) && !__has_feature(hwaddress_sanitizer) && \
    !__has_feature(thread_sanitizer) && !__has_feature(leak_sanitizer)
void __libc_free(void *block);
void *__libc_realloc(void *old, size_t size);

/* Weak, so that an allocator that is linked statically keeps its own. */
__attribute__((weak)) void free(void *block) {
    note_freed(block);
    __libc_free(block);
}

__attribute__((weak)) void *realloc(void *old, size_t size) {
    void *block = __libc_realloc(old, size);
    if (block || !size)
        note_freed(old);
    return block;
}
#endif
