/* heap-buffer-overflow in unquote at src/parse.c:40
 *
 * Build this file and the library with: clang -g -fsanitize=address
 */
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Exactly `size` bytes, so that the sanitizer sees any access beyond them. */
static void *heap_block(const void *data, size_t length, size_t size) {
    return memcpy(calloc(1, size), data, length);
}

int main(void) {
    const char *text = heap_block("=\"\\", 3, 3);
    ini_parse(text, 3, 0);
    _Exit(0); /* No leak check: the calls stop before their cleanup. */
}
