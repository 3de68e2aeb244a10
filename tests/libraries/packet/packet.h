#include <stddef.h>

struct packet_limits {
    int longest;
    int deepest;
};

/* Counts the fields of a packet. */
int packet_parse(const unsigned char *data, size_t size);
int packet_allows(const struct packet_limits *limits, int length);
/* What `request` points to depends on the command. */
int packet_control(int command, void *request);
