#include <stddef.h>

typedef struct journal journal;

journal *journal_new(void);
void journal_free(journal *journal);
int journal_append(journal *journal, const char *data, size_t size);
/* The journal's own bytes, until it is next changed. */
const char *journal_bytes(const journal *journal, size_t *size);
size_t journal_count(const journal *journal, const char *letters);
void journal_each(const journal *journal, void (*visit)(char letter, void *context), void *context);
int journal_checksum(const char *data, size_t size);

typedef struct journal_filter journal_filter;

/* `letters` must outlive the filter. */
journal_filter *journal_filter_new(const char *letters);
int journal_filter_takes(const journal_filter *filter, unsigned char letter);
void journal_filter_free(journal_filter *filter);
