#ifndef DEVICE_H
#define DEVICE_H

#include <stdint.h>

enum device_command { DEVICE_RENAME = 0x4401, DEVICE_TRANSFER = 0x4402, DEVICE_UNLOCK = 0x4403 };

enum device_status { DEVICE_OK, DEVICE_BAD_COMMAND, DEVICE_BAD_REQUEST, DEVICE_DENIED };

#define DEVICE_MAGIC 0xd371ce01u

/* Every request starts with this. */
struct device_header {
    uint32_t magic;
    uint16_t version;
};

struct device_rename {
    struct device_header header;
    const char *name;
};

struct device_segment {
    const unsigned char *bytes;
    uint32_t length;
    const struct device_segment *next;
};

struct device_transfer {
    struct device_header header;
    const struct device_segment *first;
    uint32_t *checksum; /* Optional. */
};

struct device_key {
    uint64_t vendor;
    char signature[8];
};

struct device_credentials {
    const char *role;
    uint32_t flags;
    const struct device_key *key;
};

struct device_unlock {
    struct device_header header;
    const struct device_credentials *credentials;
};

/* `request` points to the struct that is named after `command`. */
enum device_status device_control(enum device_command command, void *request);

#endif
