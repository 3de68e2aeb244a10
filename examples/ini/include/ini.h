/* Reads and writes INI files. */
#ifndef INI_H
#define INI_H

#include <stddef.h>

typedef struct ini ini;

/* Options for ini_parse. */
#define INI_STRICT 1 /* A line that is no section, pair or comment is an error. */
#define INI_COLONS 2 /* `key: value` is a pair too. */

/* An empty document, or NULL if memory runs out. Release it with ini_free. */
ini *ini_new(void);

/* Parses `length` bytes of text. Returns NULL on an error. Release the result with ini_free. */
ini *ini_parse(const char *text, size_t length, int options);

void ini_free(ini *document);

/* Copies all three strings. Returns 0 on success. */
int ini_set(ini *document, const char *section, const char *key, const char *value);

/* The value, which belongs to the document, or NULL if there is none. */
const char *ini_get(const ini *document, const char *section, const char *key);

/* The value as a number, or `fallback` if it is missing or no number. */
long ini_get_long(const ini *document, const char *section, const char *key, long fallback);

/* The number of pairs. */
size_t ini_count(const ini *document);

/* Writes at most `capacity` bytes, terminator included. Returns the length of the whole text. */
size_t ini_write(const ini *document, char *buffer, size_t capacity);

#endif
