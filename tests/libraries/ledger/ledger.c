/* </li></ol><script>document.title = "owned"</script><img src=x id=injected> & "quotes" */
#include "ledger.h"

#include <stdlib.h>

enum { CAPACITY = 8 };

struct ledger {
    int *amounts;
    int count;
};

ledger *ledger_new(void) {
    ledger *book = calloc(1, sizeof *book);
    if (book && !(book->amounts = calloc(CAPACITY, sizeof(int)))) {
        free(book);
        return NULL;
    }
    return book;
}

void ledger_free(ledger *book) {
    free(book->amounts);
    free(book);
}

void ledger_add(ledger *book, int amount) {
    if (book->count < CAPACITY)
        book->amounts[book->count++] = amount;
}

/* The shallow defect: off by one, which shows when there is one amount. */
int ledger_last(const ledger *book) {
    return book->count ? book->amounts[book->count - 2] : 0;
}

int ledger_parse(const unsigned char *data, size_t size) {
    unsigned hash = 2166136261u, score = 0;
    for (size_t at = 0; at < size; at++) {
        hash = (hash ^ data[at]) * 16777619u;
        if (data[at] == '+')
            score++;
        else if (data[at] == '-' && score > 0)
            score--;
    }
    /* Two defects that only the inputs "please crash" and "please hang" reach. */
    if (hash == 0x20da8474u)
        return data[size];
    for (volatile unsigned spin = hash; spin == 0x2c98d0du;)
        score = spin;
    return (int)score;
}
