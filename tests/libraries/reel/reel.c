#include "reel.h"

#include <string.h>

enum { BLOCKS = 3, PACKET = 4 };

struct state {
    reel_block blocks[BLOCKS];
    uint8_t *row;
    uint32_t width, frames;
    reel_mode mode;
};

static reel_status count(reel_count_in *in, reel_count_out *out) {
    if (in->size != sizeof *in || out->size != sizeof *out) return REEL_FAILED;
    out->num_blocks = BLOCKS;
    return REEL_OK;
}

static reel_status describe(reel_describe_in *in, reel_out *out) {
    if (in->size != sizeof *in || out->size != sizeof *out) return REEL_FAILED;
    if (in->max_width < 16 || in->max_width > 32) return REEL_FAILED;
    uint32_t sizes[BLOCKS] = {sizeof(reel), sizeof(struct state), in->max_width};
    for (int i = 0; i < BLOCKS; i++) {
        if (in->blocks[i].size != sizeof(reel_block)) return REEL_FAILED;
        in->blocks[i].block_size = sizes[i];
        in->blocks[i].alignment = 64;
    }
    return REEL_OK;
}

static reel_status init(reel *handle, reel_init_in *in, reel_out *out) {
    if (in->size != sizeof *in || out->size != sizeof *out || in->num_blocks != BLOCKS) return REEL_FAILED;
    if ((uintptr_t)in->blocks[1].base % 64) return REEL_FAILED;
    struct state *state = handle->state = in->blocks[1].base;
    *state = (struct state){.row = in->blocks[2].base, .width = in->width_max};
    memcpy(state->blocks, in->blocks, sizeof state->blocks);
    return REEL_OK;
}

static reel_status control(struct state *state, void *in, reel_out *out) {
    if (out->size != sizeof *out) return REEL_FAILED;
    switch (((uint32_t *)in)[2]) {
    case REEL_CMD_SET_MODE:
        if (((reel_set_mode_in *)in)->size != sizeof(reel_set_mode_in)) return REEL_FAILED;
        state->mode = ((reel_set_mode_in *)in)->mode;
        return REEL_OK;
    case REEL_CMD_REWIND:
        if (((reel_rewind_in *)in)->size != sizeof(reel_rewind_in)) return REEL_FAILED;
        state->frames = 0;
        return REEL_OK;
    }
    return REEL_FAILED;
}

/* One packet for each call. */
static reel_status decode(struct state *state, reel_decode_in *in, reel_decode_out *out) {
    const uint8_t *packet = in->stream;
    if (in->size != sizeof *in || out->size != sizeof *out || in->num_bytes < PACKET) return REEL_FAILED;
    if (in->picture.count < 2 || in->picture.sizes[1] < state->width) return REEL_FAILED;
    out->bytes_consumed = PACKET;
    if (state->mode != REEL_FRAMES || packet[0] != 'F') return REEL_OK;
    memset(state->row, packet[1], state->width);
    /* The defect: a later frame's run is not held to the width. */
    if (state->frames++) memset(state->row, packet[1], packet[3]);
    memcpy(in->picture.planes[1], state->row, state->width);
    return REEL_OK;
}

reel_status reel_api(reel *handle, void *in, void *out) {
    uint32_t command = ((uint32_t *)in)[1];
    if (command != REEL_CMD_COUNT && command != REEL_CMD_DESCRIBE) {
        if (!handle || handle->size != sizeof *handle || handle->entry != (void *)reel_api) return REEL_FAILED;
    }
    switch (command) {
    case REEL_CMD_COUNT: return count(in, out);
    case REEL_CMD_DESCRIBE: return describe(in, out);
    case REEL_CMD_INIT: return init(handle, in, out);
    case REEL_CMD_CONTROL: return control(handle->state, in, out);
    case REEL_CMD_DECODE: return decode(handle->state, in, out);
    case REEL_CMD_RETRIEVE:
        memcpy(((reel_retrieve_in *)in)->blocks, ((struct state *)handle->state)->blocks, BLOCKS * sizeof(reel_block));
        return REEL_OK;
    }
    return REEL_FAILED;
}
