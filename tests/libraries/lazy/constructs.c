/* A program of the C that gives unusual IR. It invents nothing, so hooks must not change its output. */
#include <complex.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct __attribute__((packed)) packed {
    char tag;
    long double wide;
    __int128 huge;
    unsigned bits : 3, more : 21;
};
struct large {
    double complex z;
    char *names[3];
    union { float f; void *p; } either;
};
typedef int quad __attribute__((vector_size(16)));

static _Thread_local int per_thread = 3;
static struct large kept = {.names = {"a, \"b\" (c) [%d] ;", "\\"}};
int größe = 4;

__attribute__((constructor)) static void start(void) { größe++; }
static void finish(int **value) { printf("cleanup %d\n", **value); }

int renamed(int *p) __asm__("a name.with$signs");
int renamed(int *p) { return ++*p; }
int twice(int *p) { return *p * 2; }
int twice_too(int *p) __attribute__((alias("twice")));

static long sum(int count, ...) {
    va_list values, copy;
    va_start(values, count);
    va_copy(copy, values);
    long total = 0;
    while (count--)
        total += *va_arg(copy, int *);
    va_end(copy);
    va_end(values);
    return total;
}

static struct large swapped(struct large value, int (*change)(int *)) {
    int *guard __attribute__((cleanup(finish))) = &per_thread;
    change(guard);
    char *first = value.names[0];
    value.names[0] = value.names[1];
    value.names[1] = first;
    return value;
}

static int jump(const unsigned char *code, int *cell) {
    static void *const labels[] = {&&add, &&halve, &&stop};
    goto *labels[*code++];
add:
    __asm__ goto("" : : "r"(cell) : "memory" : stop);
    *cell += 7;
    goto *labels[*code++];
halve:
    __asm__ volatile("" : "+m"(*cell));
    switch (*cell % 3) {
    case 0 ... 1: *cell /= 2; break;
    default: *cell = -*cell;
    }
    goto *labels[*code++];
stop:
    return *cell;
}

static int tail(int *p) { __attribute__((musttail)) return twice(p); }

int main(void) {
    struct packed *packed = calloc(2, sizeof *packed);
    packed[1].wide = 2.5L, packed[1].huge = (__int128)9 << 70, packed[1].more = 77;
    packed[0] = packed[1];
    printf("%Lf %d %u\n", packed->wide, (int)(packed->huge >> 68), packed->more);

    struct large *large = malloc(sizeof *large);
    kept.z = 1 + 2 * I;
    *large = kept;
    *large = swapped(*large, renamed);
    printf("%s %s %f\n", large->names[0], large->names[1], cimag(large->z * large->z));

    quad *vector = aligned_alloc(16, sizeof *vector);
    *vector = (quad){1, 2, 3, 4};
    (*vector)[größe % 4] += 10;
    _Atomic int *counter = calloc(1, sizeof *counter);
    int expected = 5, grid[größe][größe];
    atomic_fetch_add(counter, 5);
    atomic_compare_exchange_weak(counter, &expected, 5);
    grid[2][3] = atomic_exchange(counter, (*vector)[1]);
    atomic_store(counter, *counter + 1);
    printf("%ld %d\n", sum(2, &grid[2][3], &per_thread), *counter);
    printf("%d\n", jump((const unsigned char[]){0, 1, 0, 1, 2}, &expected));
    printf("%d %d\n", tail(&expected), twice_too(&expected));

    char *text = malloc(32);
    text[sprintf(text, "%d", expected)] = 0;
    puts(strcat(strncat(text, large->names[1], 4), "!"));
    free(text), free(counter), free(vector), free(large), free(packed);
}
