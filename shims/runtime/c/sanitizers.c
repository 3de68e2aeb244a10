/* The sanitizers' defaults, and what fence/mod.rs needs from their runtimes. */
#include "runtime.h"

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

OPTIONAL void __sanitizer_symbolize_pc(void *pc, const char *format, char *buffer, size_t size);
OPTIONAL const char *__sanitizer_get_report_path(void);
OPTIONAL void __sanitizer_report_error_summary(const char *line);
OPTIONAL int __lsan_do_recoverable_leak_check(void);
OPTIONAL int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                       void (*)(const volatile void *));

/* As on OSS-Fuzz, a size that no machine has makes malloc fail, which the library must cope with. */
const char *__asan_default_options(void) { return "allocator_may_return_null=1:detect_odr_violation=0"; }

const char *__msan_default_options(void) { return "allocator_may_return_null=1"; }

const char *__ubsan_default_options(void) { return "print_stacktrace=1:silence_unsigned_overflow=1"; }

/* As it starts, libFuzzer clears some 20 MB of tables. In small pages, that is half the cost of a replay. */
static void advise_first_large_block(const volatile void *block, size_t size) {
    const uintptr_t huge_page = 2 << 20;
    static bool is_done;
    if (size < 8 * huge_page || is_done)
        return;
    is_done = true;
    uintptr_t start = ((uintptr_t)block + huge_page - 1) & -huge_page;
    madvise((void *)start, ((uintptr_t)block + size - start) & -huge_page, MADV_HUGEPAGE);
}

static void ignore_block(const volatile void *block) { (void)block; }

__attribute__((constructor)) static void watch_allocations(void) {
    if (__sanitizer_install_malloc_and_free_hooks)
        __sanitizer_install_malloc_and_free_hooks(advise_first_large_block, ignore_block);
}

/* Starts the symbolizer's process and opens `log_path`, while that is still allowed. */
void intelligen_prepare_reports(void) {
    char ignored[16];
    if (__sanitizer_symbolize_pc)
        __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", ignored, sizeof ignored);
    if (__sanitizer_get_report_path)
        __sanitizer_get_report_path();
}

/* Under `cargo fuzz coverage` the profile runtime is rustc's, which does not know the fence's gate. */
bool intelligen_rustc_writes_profiles(void) {
#ifdef INTELLIGEN_RUSTC_PROFILES
    return true;
#else
    return false;
#endif
}

void intelligen_report(const char *line) {
    if (__sanitizer_report_error_summary)
        __sanitizer_report_error_summary(line);
    else
        fprintf(stderr, "%s\n", line);
}

/* libFuzzer resets this before each input, and the library's functions lower it. */
__attribute__((weak, tls_model("initial-exec"))) __thread uintptr_t __sancov_lowest_stack;

size_t intelligen_stack_used(void) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return __sancov_lowest_stack && __sancov_lowest_stack < here ? here - __sancov_lowest_stack : 0;
}

/* memcpy leaves what it copied in registers that little else uses. Restoring a state that lists none of them zeroes them all. */
__attribute__((noinline, no_sanitize("address"))) static void clear_vector_registers(void) {
#ifdef __x86_64__
    enum { SSE_TO_AVX512 = 0xe6, CONTROL_WORD = 6 };
    static _Alignas(64) uint32_t state[1024];
    unsigned unused, features;
    if (!__get_cpuid(1, &unused, &unused, &features, &unused) || !(features & bit_OSXSAVE))
        return;
    state[CONTROL_WORD] = __builtin_ia32_stmxcsr();
    __asm__ volatile("xrstor %0" : : "m"(state), "a"(SSE_TO_AVX512), "d"(0));
#endif
}

/* LeakSanitizer searches the registers, and the frames that it is about to reuse. An old pointer there would hide a leak. */
__attribute__((noinline, no_sanitize("address"))) void intelligen_wipe_old_pointers(void) {
    volatile uintptr_t words[4096];
    clear_vector_registers();
    for (size_t index = 0; index < sizeof words / sizeof *words; index++)
        words[index] = 0;
}

bool intelligen_report_leaks(void) {
    intelligen_wipe_old_pointers();
    return __lsan_do_recoverable_leak_check && __lsan_do_recoverable_leak_check();
}

/* MemorySanitizer does not see what Rust writes. */
void intelligen_mark_written(const void *start, size_t size) {
#if __has_feature(memory_sanitizer)
    void __msan_unpoison(const volatile void *start, size_t size);
    __msan_unpoison(start, size);
#endif
}

/* Nor may it check what Rust passes to libc. The calls nest. */
void intelligen_check_libc(bool is_on) {
#if __has_feature(memory_sanitizer)
    void __msan_scoped_enable_interceptor_checks(void), __msan_scoped_disable_interceptor_checks(void);
    is_on ? __msan_scoped_enable_interceptor_checks() : __msan_scoped_disable_interceptor_checks();
#endif
}
