#include <stddef.h>

typedef struct ledger ledger;

ledger *ledger_new(void);
void ledger_free(ledger *book);
void ledger_add(ledger *book, int amount);
int ledger_last(const ledger *book);
int ledger_parse(const unsigned char *data, size_t size);
