#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAPES_MAX 64
#define SHAPES_MIN 3
#define SHAPES_ALL (-1)
#define SHAPES_SCALE 0.1
#define SHAPES_NAME "shapes"
#define SHAPES_VERSION "1.1"

#ifdef WIDE_IDS
typedef uint64_t shape_id;
#else
typedef uint32_t shape_id;
#endif

typedef enum { FILL_NONE, FILL_SOLID, FILL_HATCHED } fill;
typedef enum { CAP_FLAT = 1, CAP_ROUND = 2 } cap;
typedef struct canvas canvas;
typedef void (*visitor)(void *context, int32_t index);

typedef struct node {
    struct node *next;
    shape_id id;
    union {
        float radius;
        uint32_t sides;
    };
    char label[8];
    visitor visit;
} node;

struct point { int32_t x, y; };
struct stamp { uint64_t time; };
struct span { uint32_t start; uint64_t length; };
struct hooks { visitor before; float weight; uint8_t tag[4]; };
struct loose { uint8_t small; uint32_t large; };

struct options { const char *path; int32_t level, flags; };

extern uint64_t shapes_count;
extern const char shapes_name[];

canvas *good_open(const char *name, size_t length, bool fresh);
int good_walk(canvas *canvas, node *first, visitor visit, fill style);
int good_log(const char *format, ...);
void good_renamed(double scale);
void good_rows(float rows[4][4]);
void good_unbound(void);
static inline int bad_inline(void) { return 1; }

int bad_count(int first, int second);
void bad_width(shape_id id);
void bad_sign(unsigned count);
void bad_float(double scale);
void bad_pointer(int *value);
void bad_pointee(uint64_t *value);
int bad_variadic(const char *format, ...);
void bad_result(void);
fill bad_fill(void);
int bad_status(void);
void bad_callback(visitor visit);
void bad_abi(visitor visit);
void bad_extra(int64_t value);
void bad_close(canvas *canvas);
void bad_digest(uint8_t out[32]);
const char *maybe_name(void);
void use_records(struct point *, struct stamp *, struct span *, struct hooks *, struct loose *, cap);
