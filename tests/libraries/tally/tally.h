typedef struct tally tally;

tally *tally_new(void);
int tally_count(tally *tally, const char *text);
void tally_free(tally *tally);
