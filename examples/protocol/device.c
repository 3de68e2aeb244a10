#include "device.h"

#include <stdlib.h>
#include <string.h>

enum { BUFFER_SIZE = 64, ACCESS_MASK = 0xff00, ACCESS_FIRMWARE = 0x5a00 };

static char device_name[16];
static int is_in_service_mode;

static enum device_status rename_device(const struct device_rename *request) {
    if (!request->name || strlen(request->name) >= sizeof device_name)
        return DEVICE_BAD_REQUEST;
    strcpy(device_name, request->name);
    return DEVICE_OK;
}

static enum device_status transfer(const struct device_transfer *request) {
    unsigned char *buffer = malloc(BUFFER_SIZE);
    if (!buffer)
        return DEVICE_DENIED;
    uint32_t used = 0, checksum = 0;
    for (const struct device_segment *segment = request->first; segment; segment = segment->next) {
        if (segment->length > BUFFER_SIZE - used) {
            free(buffer);
            return DEVICE_BAD_REQUEST;
        }
        memcpy(buffer + used, segment->bytes, segment->length);
        used += segment->length;
    }
    while (used)
        checksum = checksum * 31 + buffer[--used];
    if (request->checksum)
        *request->checksum = checksum;
    free(buffer);
    return DEVICE_OK;
}

/* The deepest branch: eight checks and two nested pointers lie before it. */
static enum device_status enter_service_mode(void) {
    is_in_service_mode = 1;
    return DEVICE_OK;
}

static enum device_status unlock(const struct device_unlock *request) {
    const struct device_credentials credentials = *request->credentials;
    if (strcmp(credentials.role, "maintenance") != 0)
        return DEVICE_DENIED;
    if ((credentials.flags & ACCESS_MASK) != ACCESS_FIRMWARE)
        return DEVICE_DENIED;
    if (!credentials.key || credentials.key->vendor != 0x1badb0025eed5eedu)
        return DEVICE_DENIED;
    if (memcmp(credentials.key->signature, "\x7fSIGNED\x01", sizeof credentials.key->signature) != 0)
        return DEVICE_DENIED;
    return enter_service_mode();
}

enum device_status device_control(enum device_command command, void *request) {
    const struct device_header *header = request;
    if (header->magic != DEVICE_MAGIC || header->version != 3)
        return DEVICE_BAD_REQUEST;
    switch (command) {
    case DEVICE_RENAME: return rename_device(request);
    case DEVICE_TRANSFER: return transfer(request);
    case DEVICE_UNLOCK: return unlock(request);
    }
    return DEVICE_BAD_COMMAND;
}
