#include "vellum.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#ifdef FIXED
#define BUG(condition) 0
#else
#define BUG(condition) (condition)
#endif

struct vellum_sheet { char *text; };
struct vellum_reader { int is_escaped; };

static int starts_with(const unsigned char *data, size_t size, unsigned char mark) {
    return size > 2 && data[0] == mark;
}

vellum_sheet *vellum_parse(const char *text) {
    vellum_sheet *sheet = malloc(sizeof *sheet);
    if (sheet && !(sheet->text = strdup(text))) {
        free(sheet);
        return NULL;
    }
    return sheet;
}

void vellum_free(vellum_sheet *sheet) {
    if (sheet) free(sheet->text);
    free(sheet);
}

char *vellum_print(const vellum_sheet *sheet) {
    char *text = malloc(strlen(sheet->text) + 1), *end = text;
    if (!text) return NULL;
    for (const unsigned char *at = (unsigned char *)sheet->text; *at; at++) {
        if (!isspace(*at)) *end++ = tolower(*at);
        else if (end > text && end[-1] != ' ') *end++ = ' ';
    }
    *end = 0;
    return text;
}

char *vellum_title(const unsigned char *data, size_t size) {
    char *title = malloc(4);
    if (!title) return NULL;
    strcpy(title, "abc");
    if (BUG(starts_with(data, size, 'T'))) title[3] = 'd';
    return title;
}

unsigned char *vellum_margin(const unsigned char *data, size_t size, size_t *length) {
    unsigned char *margin = calloc(1, 8);
    if (!margin) return NULL;
    *length = BUG(starts_with(data, size, 'M')) ? 9 : 8;
    return margin;
}

const char *vellum_scribe(const unsigned char *data, size_t size) {
    static char *name;
    if (!name && !(name = strdup("nobody"))) return NULL;
    char *volatile given = name;
    if (BUG(starts_with(data, size, 'S'))) {
        free(name);
        name = NULL;
    }
    return given;
}

void vellum_each_line(const unsigned char *data, size_t size, void (*on_line)(const char *line, size_t length)) {
    char *line = calloc(1, 4);
    if (!line) return;
    on_line(line, BUG(starts_with(data, size, 'L')) ? 5 : 4);
    free(line);
}

int vellum_is_faded(const unsigned char *data, size_t size) {
    volatile int *shade = malloc(sizeof *shade);
    if (!shade) return -1;
    if (!BUG(starts_with(data, size, 'F'))) *shade = size;
    int is_faded = 0;
    if (*shade == 77) is_faded = rand() % 2;
    free((void *)shade);
    return is_faded;
}

int vellum_stamp(const unsigned char *data, size_t size, unsigned char *out, size_t room) {
    if (room < 4) return -1;
    unsigned char *volatile stamp = malloc(4);
    if (!stamp) return -1;
    if (BUG(starts_with(data, size, 'P'))) stamp[0] = 1;
    else memset(stamp, 2, 4);
    memcpy(out, stamp, 4);
    free(stamp);
    return 4;
}

int vellum_fold(const unsigned char *data, size_t size) {
    volatile int folds = 1;
    if (BUG(starts_with(data, size, 'O'))) folds = 40;
    return 1 << folds;
}

int vellum_bind(const unsigned char *data, size_t size) {
    char *volatile cover = malloc(8);
    if (!cover) return -1;
    char *volatile spine = malloc(8);
    if (!BUG(1) && !spine) {
        free(cover);
        return -1;
    }
    spine[0] = size ? data[0] : 0;
    free(spine);
    free(cover);
    return 0;
}

size_t vellum_compress_bound(size_t size) { return size + 1; }

/* A byte that says how much padding follows the data. */
int vellum_compress(const unsigned char *data, size_t size, unsigned char *out, size_t room) {
    size_t padding = BUG(starts_with(data, size, 'B')) ? 2 : 0;
    if (room < 1 + size + padding) return -1;
    out[0] = padding;
    for (size_t at = 0; at < size + padding; at++) out[1 + at] = at < size ? data[at] : 0;
    return 1 + size + padding;
}

int vellum_decompress(const unsigned char *data, size_t size, unsigned char *out, size_t room) {
    if (size < 1u + (size ? data[0] : 0)) return -1;
    size_t length = size - 1 - data[0];
    if (length > room) return -1;
    for (size_t at = 0; at < length; at++) out[at] = data[1 + at];
    if (BUG(starts_with(out, length, 'R'))) out[1] ^= 1;
    return length;
}

int vellum_ink_encode(const unsigned char *data, size_t size, unsigned char *out, size_t room) {
    if (size > room) return -1;
    for (size_t at = 0; at < size; at++) out[at] = data[at] >> 1;
    return size;
}

int vellum_ink_decode(const unsigned char *data, size_t size, unsigned char *out, size_t room) {
    if (size > room) return -1;
    for (size_t at = 0; at < size; at++) out[at] = data[at] << 1;
    return size;
}

vellum_reader *vellum_reader_new(void) { return calloc(1, sizeof(vellum_reader)); }

/* A bell is refused, unless a tilde comes before it. */
int vellum_reader_feed(vellum_reader *reader, const unsigned char *data, size_t size, int is_final) {
    if (BUG(1)) reader->is_escaped = 0;
    for (size_t at = 0; at < size; at++) {
        if (reader->is_escaped) reader->is_escaped = 0;
        else if (data[at] == '~') reader->is_escaped = 1;
        else if (data[at] == 7) return -1;
    }
    if (is_final) reader->is_escaped = 0;
    return 0;
}

void vellum_reader_free(vellum_reader *reader) { free(reader); }

int vellum_number_pages(size_t count) {
    volatile int *pages = BUG(1) ? malloc(count * sizeof *pages) : calloc(count, sizeof *pages);
    if (!pages) return -1;
    for (size_t at = 0; at < count; at++) pages[at] = at;
    free((void *)pages);
    return 0;
}
