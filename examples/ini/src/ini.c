#include "ini.h"

#include <stdlib.h>
#include <string.h>

struct pair {
    struct pair *next;
    char *section;
    char *key;
    char *value;
};

struct ini {
    struct pair *first;
};

struct output {
    char *buffer;
    size_t capacity;
    size_t length;
};

ini *ini_new(void)
{
    return calloc(1, sizeof(ini));
}

static void free_pair(struct pair *pair)
{
    free(pair->section);
    free(pair->key);
    free(pair->value);
    free(pair);
}

void ini_free(ini *document)
{
    if (!document)
        return;
    while (document->first) {
        struct pair *pair = document->first;
        document->first = pair->next;
        free_pair(pair);
    }
    free(document);
}

static int is_named(const struct pair *pair, const char *section, const char *key)
{
    return strcmp(pair->section, section) == 0 && strcmp(pair->key, key) == 0;
}

int ini_set(ini *document, const char *section, const char *key, const char *value)
{
    struct pair **place = &document->first;
    struct pair *pair = calloc(1, sizeof *pair);
    if (!pair)
        return -1;
    pair->section = strdup(section);
    pair->key = strdup(key);
    pair->value = strdup(value);
    if (!pair->section || !pair->key || !pair->value) {
        free_pair(pair);
        return -1;
    }
    while (*place && !is_named(*place, section, key))
        place = &(*place)->next;
    if (*place) {
        pair->next = (*place)->next;
        free_pair(*place);
    }
    *place = pair;
    return 0;
}

const char *ini_get(const ini *document, const char *section, const char *key)
{
    for (const struct pair *pair = document->first; pair; pair = pair->next)
        if (is_named(pair, section, key))
            return pair->value;
    return NULL;
}

long ini_get_long(const ini *document, const char *section, const char *key, long fallback)
{
    const char *value = ini_get(document, section, key);
    char *end;
    if (!value)
        return fallback;
    long number = strtol(value, &end, 0);
    return end != value && *end == '\0' ? number : fallback;
}

size_t ini_count(const ini *document)
{
    size_t count = 0;
    for (const struct pair *pair = document->first; pair; pair = pair->next)
        count++;
    return count;
}

static void put(struct output *output, char character)
{
    if (output->length + 1 < output->capacity) {
        output->buffer[output->length] = character;
        output->buffer[output->length + 1] = '\0';
    }
    output->length++;
}

static void put_text(struct output *output, const char *text)
{
    while (*text)
        put(output, *text++);
}

static void put_quoted(struct output *output, const char *text)
{
    put(output, '"');
    for (; *text; text++) {
        if (strchr("\"\\\n", *text))
            put(output, '\\');
        put(output, *text == '\n' ? 'n' : *text);
    }
    put(output, '"');
}

size_t ini_write(const ini *document, char *buffer, size_t capacity)
{
    struct output output = {buffer, capacity, 0};
    const char *section = "";
    if (capacity > 0)
        buffer[0] = '\0';
    for (const struct pair *pair = document->first; pair; pair = pair->next) {
        if (strcmp(pair->section, section) != 0) {
            section = pair->section;
            put(&output, '[');
            put_text(&output, section);
            put_text(&output, "]\n");
        }
        put_text(&output, pair->key);
        put_text(&output, " = ");
        put_quoted(&output, pair->value);
        put(&output, '\n');
    }
    return output.length;
}
