#include "untidy.h"

#include <pthread.h>
#include <stdlib.h>

struct codec { int (*decode)(int byte); };
struct decoder { const codec *codec; jmp_buf on_error; int sum; };

static int reached_plain(int byte) { return byte; }
static void *reached_thread(void *byte) { return byte; }

static int in_a_thread(int byte) {
    pthread_t thread;
    if (byte == 'T' && pthread_create(&thread, NULL, reached_thread, NULL) == 0)
        pthread_join(thread, NULL);
    return byte;
}

const codec *codec_plain(void) {
    static const codec table = {reached_plain};
    return &table;
}

const codec *codec_threaded(void) {
    static const codec table = {in_a_thread};
    return &table;
}

decoder *decoder_new(const codec *codec) {
    decoder *made = calloc(1, sizeof *made);
    made->codec = codec;
    return made;
}

jmp_buf *decoder_on_error(decoder *decoder) { return &decoder->on_error; }

static void reached_jump(decoder *decoder) { longjmp(decoder->on_error, 1); }

int decoder_run(decoder *decoder, const unsigned char *data, size_t size) {
    if (size == 0)
        return 0;
    if (data[0] == 0xff)
        reached_jump(decoder);
    return decoder->sum ^= decoder->codec->decode(data[0]);
}

void decoder_free(decoder *decoder) { free(decoder); }
