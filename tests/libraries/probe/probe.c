#define _GNU_SOURCE
#include "probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

int probe_from_cxx(void);
void probe_left_to_the_application(void);

/* Old C, with no types and no declaration. */
static old_style(value) { return abs(value) + probe_from_cxx(); }

void probe(const char *command) {
    char word[32] = "";
    const char *space = strchr(command, ' ');
    sscanf(command, "%31s", word);
    /* For fuzzing there are only these branches, with a bug behind them unless the variable is empty. */
    if (getenv("PROBE_FUZZING")) {
        if (command[0] == 'B' && command[1] == 'U' && command[2] == 'G' && *getenv("PROBE_FUZZING"))
            probe_memory("overflow");
        return;
    }
    if (probe_memory(word) || probe_effects(word, space ? space + 1 : ""))
        return;
    if (!strcmp(word, "answer"))
        printf("answer %d %s\n", old_style(PROBE_ANSWER), GREETING);
    if (!strcmp(word, "undefined"))
        probe_left_to_the_application(), puts("went on");
    if (!strcmp(word, "shift")) {
        volatile int width = 40;
        printf("%d\n", 1 << width);
    }
    if (!strcmp(word, "chance")) {
        unsigned noise;
        getrandom(&noise, sizeof noise, 0);
        sleep(1000);
        printf("chance %d %ld %u %d %d\n", rand(), (long)time(NULL), noise, getpid(), getchar());
    }
}
