#define _GNU_SOURCE
#include "probe.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void intelligen_abandon(void) __attribute__((weak));

struct node {
    struct node *next;
    char text[8];
};

/* Every kind of place that keeps a block for a later input. */
static struct node *in_bss;
static struct node anchor, *in_data = &anchor;
static __thread struct node *in_tls;
static char *inside_a_block;
static pthread_key_t key;

static void *(*volatile allocate)(size_t) = malloc;
static void *volatile sink;

static struct node *push(struct node *next) {
    struct node *node = allocate(sizeof *node);
    *node = (struct node){next, "kept"};
    return node;
}

static void leave_one_of_each(void) {
    char *text = NULL;
    size_t size = 2;
    void *aligned;
    sink = allocate(1);
    sink = calloc(2, 1);
    sink = realloc(strdup("a"), 3);
    sink = strndup("abcdef", 3);
    if (!posix_memalign(&aligned, 64, 5))
        sink = aligned;
    asprintf(&text, "%d", 12345);
    sink = text;
    FILE *stream = fmemopen("a line that outgrows its block\n", 31, "r");
    text = malloc(size);
    getline(&text, &size, stream);
    fclose(stream);
    __asm__ volatile("movq %0, %%xmm15" : : "r"(text) : "xmm15");
    sink = NULL;
}

static void *churn(void *unused) {
    for (int round = 0; round < 2000; round++)
        free(allocate(round));
    return unused;
}

int probe_memory(const char *word) {
    if (!strcmp(word, "leave")) {
        leave_one_of_each();
    } else if (!strcmp(word, "abandon")) {
        volatile char frame[64] = "";
        leave_one_of_each();
        intelligen_abandon();
    } else if (!strcmp(word, "keep")) {
        if (!in_bss) {
            pthread_key_create(&key, NULL);
            in_bss = push(NULL);
        }
        in_bss->next = push(in_bss->next);
        in_data = push(in_data);
        in_tls = push(in_tls);
        inside_a_block = push(NULL)->text;
        pthread_setspecific(key, push(NULL));
    } else if (!strcmp(word, "use")) {
        struct node *by_key = pthread_getspecific(key);
        printf("%s %s %s %s %s\n", in_bss->next->next->text, in_data->next->text, in_tls->next->text, inside_a_block, by_key->text);
    } else if (!strcmp(word, "lose")) {
        in_data = in_tls = NULL;
    } else if (!strcmp(word, "threads")) {
        pthread_t thread;
        printf("thread %d\n", pthread_create(&thread, NULL, churn, NULL));
        churn(NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(word, "three")) {
        for (int round = 0; round < 3; round++) {
            void *block = allocate(1);
            printf("%s ", block ? "block" : "null");
            free(block);
        }
        puts("");
    } else if (!strcmp(word, "overflow")) {
        volatile char *block = allocate(4);
        block[4] = 1;
    } else if (!strcmp(word, "twice")) {
        sink = allocate(4);
        free(sink);
        free(sink);
    } else {
        return 0;
    }
    return 1;
}
