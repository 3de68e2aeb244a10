/* Does what an input says, so that tests can see what the runtime makes of it. */
#include <stddef.h>

#define PROBE_ANSWER 42

/* `command` is a word, then a space and an argument if it takes one. */
void probe(const char *command);
int probe_memory(const char *word);
int probe_effects(const char *word, const char *argument);
