#include "../raster.h"

#include <stdlib.h>

static void open_image(raster *image, struct raster_errors *errors) {
    image->errors = raster_default_errors(errors);
    raster_init(image, RASTER_VERSION, sizeof *image);
}

static int decodes(const char *text, size_t size) {
    struct raster_errors errors;
    raster image;
    open_image(&image, &errors);
    raster_set_source(&image, (const unsigned char *)text, size);
    if (raster_read_header(&image) != 0) {
        raster_destroy(&image);
        return 0;
    }
    raster_start(&image);
    unsigned char *row = malloc(image.width);
    while (image.row < image.height)
        raster_read_rows(&image, &row, 1);
    free(row);
    raster_destroy(&image);
    return 1;
}

/* An error on purpose, which must teach nothing. */
static int refuses_another_size(void) {
    struct raster_errors errors;
    raster image = {raster_default_errors(&errors)};
    raster_init(&image, "0.0", 3);
    return 1;
}

int main(void) { return !(decodes("RS\1\1\3\1\2\3", 8) && refuses_another_size()); }
