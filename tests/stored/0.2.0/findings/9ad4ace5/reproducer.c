/* memory-leak in outline_check at outline.c:28
 *
 * Build this file and the library with: clang -g -fsanitize=address
 */
#include <notes.h>
#include <outline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Exactly `size` bytes, so that the sanitizer sees any access beyond them. */
static void *heap_block(const void *data, size_t length, size_t size) {
    return memcpy(calloc(1, size), data, length);
}

int main(void) {
    const char *text = heap_block("#", 1, 2);
    outline_check(text);
    free((void *)text);
    return 0;
}
