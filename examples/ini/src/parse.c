#include "ini.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    ini *document;
    char *section;
    int options;
};

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static char unescape(char letter)
{
    switch (letter) {
    case 'n':
        return '\n';
    case 't':
        return '\t';
    default:
        return letter;
    }
}

/* Removes the quotes and escapes in place. Returns 0 if the closing quote is there. */
static int unquote(char *value)
{
    const char *from = value + 1;
    while (*from != '"') {
        if (*from == '\0')
            return -1;
        if (*from == '\\') {
            /* The planted bug: a backslash at the end of the line steps over the terminator. */
            *value++ = unescape(from[1]);
            from += 2;
        } else {
            *value++ = *from++;
        }
    }
    *value = '\0';
    return 0;
}

static int parse_section(struct parser *parser, char *line)
{
    char *end = strchr(line, ']');
    if (!end)
        return -1;
    *end = '\0';
    free(parser->section);
    parser->section = strdup(trim(line + 1));
    return parser->section ? 0 : -1;
}

static int parse_line(struct parser *parser, char *line)
{
    if (*line == '\0' || *line == ';' || *line == '#')
        return 0;
    if (*line == '[')
        return parse_section(parser, line);

    char *separator = strpbrk(line, parser->options & INI_COLONS ? "=:" : "=");
    if (!separator)
        return parser->options & INI_STRICT ? -1 : 0;
    *separator = '\0';
    char *value = trim(separator + 1);
    if (*value == '"' && unquote(value) != 0)
        return -1;
    return ini_set(parser->document, parser->section ? parser->section : "", trim(line), value);
}

ini *ini_parse(const char *text, size_t length, int options)
{
    struct parser parser = {ini_new(), NULL, options};
    size_t start = 0;
    while (parser.document && start < length) {
        const char *newline = memchr(text + start, '\n', length - start);
        size_t end = newline ? (size_t)(newline - text) : length;
        char *line = strndup(text + start, end - start);
        if (!line || parse_line(&parser, trim(line)) != 0) {
            ini_free(parser.document);
            parser.document = NULL;
        }
        free(line);
        start = end + 1;
    }
    free(parser.section);
    return parser.document;
}
