#include "raster.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define PRIVATE_OPTION 9900

enum stage { FRESH, HEADER, ROWS };

struct raster_state {
    const unsigned char *data;
    size_t left, name_length;
    enum stage stage;
    int scale, has_palette;
    unsigned char *palette;
};

static void leave(const char *message) { exit(2); }

struct raster_errors *raster_default_errors(struct raster_errors *errors) {
    errors->leave = leave;
    errors->warnings = 0;
    return errors;
}

void raster_init(raster *image, const char *version, size_t size) {
    image->state = NULL;
    if (version[0] != RASTER_VERSION[0] || size != sizeof *image)
        image->errors->leave("built against another version");
    image->state = calloc(1, sizeof *image->state);
    image->state->scale = 1;
}

void raster_destroy(raster *image) {
    free(image->state->palette);
    free(image->state);
}

void raster_set_source(raster *image, const unsigned char *data, size_t size) {
    image->state->data = data;
    image->state->left = size;
}

int raster_control(raster *image, int option, ...) {
    va_list list;
    va_start(list, option);
    switch (option) {
    case RASTER_SET_SCALE: {
        int scale = va_arg(list, int);
        if (scale >= 1 && scale <= 8)
            image->state->scale = scale;
        break;
    }
    case RASTER_GET_SCALE:
        *va_arg(list, int *) = image->state->scale;
        break;
    case RASTER_SET_NAME:
        image->state->name_length = strlen(va_arg(list, const char *));
        break;
    case RASTER_SET_PALETTE:
        image->state->has_palette = va_arg(list, int) != 0;
        break;
    case RASTER_SET_CROP:
        image->row = va_arg(list, unsigned) + *va_arg(list, unsigned *);
        break;
    case PRIVATE_OPTION:
        image->state->stage = va_arg(list, int);
        break;
    }
    va_end(list);
    return 0;
}

static void expect(raster *image, enum stage stage) {
    if (image->state->stage != stage)
        image->errors->leave("called out of order");
}

static unsigned next(raster *image) {
    if (image->state->left == 0)
        image->errors->leave("the data ends early");
    image->state->left--;
    return *image->state->data++;
}

int raster_read_header(raster *image) {
    expect(image, FRESH);
    if (next(image) != 'R' || next(image) != 'S')
        return -1;
    image->width = next(image) << 8;
    image->width |= next(image);
    image->height = next(image);
    image->state->stage = HEADER;
    return 0;
}

void raster_start(raster *image) {
    expect(image, HEADER);
    image->state->palette = malloc(16);
    for (int index = 0; index < 16; index++)
        image->state->palette[index] = index * 17;
    image->state->stage = ROWS;
}

/* Each row is one value. The planted defect: from the second row on, the palette's size is not checked. */
unsigned raster_read_rows(raster *image, unsigned char **rows, unsigned max_rows) {
    expect(image, ROWS);
    if (max_rows == 0 || image->row >= image->height)
        return 0;
    unsigned value = next(image);
    if (image->state->has_palette)
        value = image->state->palette[image->row == 0 ? value % 16 : value % 32];
    memset(rows[0], value, (size_t)image->width * image->state->scale);
    image->row++;
    return 1;
}
