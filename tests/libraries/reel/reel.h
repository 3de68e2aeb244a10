/* A decoder with one function, which works in memory that its caller supplies. */
#include <stdint.h>

typedef enum { REEL_OK, REEL_FAILED } reel_status;
typedef enum { REEL_CMD_COUNT, REEL_CMD_DESCRIBE, REEL_CMD_INIT, REEL_CMD_RETRIEVE, REEL_CMD_CONTROL, REEL_CMD_DECODE } reel_command;
typedef enum { REEL_CMD_SET_MODE = 7, REEL_CMD_REWIND } reel_control;
typedef enum { REEL_HEADERS, REEL_FRAMES } reel_mode;

typedef struct { uint32_t size; void *entry; void *state; } reel;
typedef struct { uint32_t size, block_size, alignment; void *base; } reel_block;
typedef struct { uint32_t count; uint8_t *planes[8]; uint32_t sizes[8]; } reel_picture;

typedef struct { uint32_t size; reel_command cmd; } reel_count_in;
typedef struct { uint32_t size, num_blocks; } reel_count_out;
typedef struct { uint32_t size; reel_command cmd; reel_block *blocks; uint32_t max_width; } reel_describe_in;
typedef struct { uint32_t size; reel_command cmd; reel_block *blocks; uint32_t num_blocks, width_max; } reel_init_in;
typedef struct { uint32_t size; reel_command cmd; reel_block *blocks; } reel_retrieve_in;
typedef struct { uint32_t size; reel_command cmd; reel_control sub_cmd; reel_mode mode; } reel_set_mode_in;
typedef struct { uint32_t size; reel_command cmd; reel_control sub_cmd; } reel_rewind_in;
typedef struct { uint32_t size; reel_command cmd; uint32_t num_bytes; void *stream; reel_picture picture; } reel_decode_in;
typedef struct { uint32_t size, bytes_consumed; } reel_decode_out;
typedef struct { uint32_t size, error; } reel_out;

reel_status reel_api(reel *handle, void *in, void *out);
