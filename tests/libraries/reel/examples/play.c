#include "reel.h"

reel *open_decoder(void);
void fill(reel_decode_in *in);

static void switch_to(reel *decoder, reel_mode mode) {
    reel_set_mode_in in = {sizeof in, REEL_CMD_CONTROL, REEL_CMD_SET_MODE, mode};
    reel_out out = {sizeof out, 0};
    reel_api(decoder, &in, &out);
}

static void decode(reel *decoder) {
    reel_decode_in in;
    reel_decode_out out = {sizeof out, 0};
    fill(&in);
    in.cmd = REEL_CMD_DECODE;
    reel_api(decoder, &in, &out);
}

int main(void) {
    reel *decoder = open_decoder();
    switch_to(decoder, REEL_HEADERS);
    decode(decoder);
    switch_to(decoder, REEL_FRAMES);
    decode(decoder);
}
