#include "../raster.h"

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    raster image;
    raster_set_source(&image, (const unsigned char *)"from the harness", 16);
    return 0;
}
