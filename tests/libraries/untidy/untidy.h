/* A correct library with awkward declarations. Each `reached_` function lies behind one of them. */
#ifndef UNTIDY_H
#define UNTIDY_H
#include <setjmp.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct __attribute__((packed)) wire { char kind; int value; };
#pragma pack(push, 2)
struct bits { unsigned low : 3, high : 9; };
#pragma pack(pop)
struct point { double x; int dyn; };
struct message { unsigned length; char text[]; };

int take_packed(const struct wire *wire);
int take_bits(const struct bits *bits);
struct point take_by_value(struct point self, int gen);
long double take_wide(long double number);
int take_message(const struct message *message);
int declared_only(void);

static inline int reached_inline(void) { return 1; }
static inline int take_inline(const unsigned char *data, size_t size) {
    if (size < 4 || data[0] != 'k' || data[1] != 'e' || data[2] != 'y')
        return 0;
    return reached_inline();
}

/* Two interface tables. An error jumps to the caller's buffer. */
typedef struct codec codec;
typedef struct decoder decoder;
const codec *codec_plain(void);
const codec *codec_threaded(void);
decoder *decoder_new(const codec *codec);
jmp_buf *decoder_on_error(decoder *decoder);
int decoder_run(decoder *decoder, const unsigned char *data, size_t size);
void decoder_free(decoder *decoder);

/* Written in C++. */
typedef struct table table;
table *table_new(void);
int table_add(table *table, const char *name);
void table_free(table *table);

#ifdef __cplusplus
}
#endif
#endif
