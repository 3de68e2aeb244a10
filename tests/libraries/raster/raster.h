/* A decoder with a strict order of calls, an error manager that exits, and a variadic option setter. */
#include <stddef.h>

#define RASTER_VERSION "2.1"

#define RASTER_SET_SCALE 7001
#define RASTER_GET_SCALE 7002
#define RASTER_SET_NAME 7003
#define RASTER_SET_PALETTE 7004
#define RASTER_SET_CROP 7005

struct raster_errors {
    void (*leave)(const char *message);
    int warnings;
};

typedef struct raster {
    struct raster_errors *errors;
    struct raster_state *state;
    unsigned width, height, row;
} raster;

struct raster_errors *raster_default_errors(struct raster_errors *errors);
void raster_init(raster *image, const char *version, size_t size);
void raster_set_source(raster *image, const unsigned char *data, size_t size);
int raster_control(raster *image, int option, ...);
int raster_read_header(raster *image);
void raster_start(raster *image);
unsigned raster_read_rows(raster *image, unsigned char **rows, unsigned max_rows);
void raster_destroy(raster *image);
