#include <stddef.h>

typedef struct runs_counter runs_counter;

typedef struct {
    size_t longest;
    char letter;
    const char *where;
} runs_summary;

/* Writes each run of a byte as its length and that byte. Returns the size of the output, or -1. */
long runs_encode(const unsigned char *data, size_t size, unsigned char *out, size_t capacity);

runs_counter *runs_counter_new(void);
void runs_counter_add(runs_counter *counter, const unsigned char *data, size_t size);
unsigned runs_counter_total(const runs_counter *counter);
void runs_counter_free(runs_counter *counter);

void runs_summarise(const char *text, runs_summary *summary);
int runs_kind(const unsigned char *data, size_t size);
void runs_digest(const unsigned char *data, size_t size, unsigned char out[4]);
/* The port does not have this one. */
int runs_counter_is_empty(const runs_counter *counter);
