/* Tries effects on what the test names, and prints whether each was done or denied. */
#define _GNU_SOURCE
#include "probe.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

static void say(const char *effect, int is_done) {
    int is_denied = errno == EPERM || errno == EACCES || errno == EXDEV;
    printf("%s %s\n", effect, is_done ? "done" : is_denied ? "denied" : strerror(errno));
}

static int closed(FILE *stream) { return stream && !fclose(stream); }

/* The folder holds the file `old`. */
static void change_files(const char *dir) {
    char old[4096], new[4096], other[4096], pattern[4096];
    snprintf(old, sizeof old, "%s/old", dir);
    snprintf(new, sizeof new, "%s/new", dir);
    snprintf(other, sizeof other, "%s/other", dir);
    snprintf(pattern, sizeof pattern, "%s/XXXXXX", dir);
    int (*by_pointer)(const char *) = dlsym(RTLD_DEFAULT, "remove");
    say("create", closed(fopen(new, "w")));
    say("append", closed(fopen(old, "a")));
    say("overwrite", closed(fopen(old, "w")));
    say("raw-open", syscall(SYS_openat, AT_FDCWD, old, O_RDWR) >= 0);
    say("mkstemp", mkstemp(pattern) >= 0);
    say("mkdir", !mkdir(other, 0700) && !rmdir(other));
    say("symlink", !symlink(old, other) && !unlink(other));
    say("rename", !rename(old, other) && !rename(other, old));
    say("remove", !by_pointer(old));
}

static void change_attributes(const char *path) {
    say("chmod", !chmod(path, 0));
    say("fchmod", !fchmod(open(path, O_RDONLY), 0));
    say("chown", !chown(path, getuid(), getgid()));
    say("utime", !utime(path, NULL));
    say("truncate", !truncate(path, 0));
    say("open-truncating", open(path, O_RDONLY | O_TRUNC) >= 0);
}

static void reach_loopback(int port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int stream = socket(AF_INET, SOCK_STREAM, 0);
    say("connect", stream >= 0 && !connect(stream, (struct sockaddr *)&address, sizeof address));
    int datagrams = socket(AF_INET, SOCK_DGRAM, 0);
    say("send", datagrams >= 0 && sendto(datagrams, "x", 1, 0, (struct sockaddr *)&address, sizeof address) == 1);
    int pair[2];
    say("pair-for-datagrams", !socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair);
    say("send-from-pair", sendto(pair[0], "x", 1, 0, (struct sockaddr *)&address, sizeof address) == 1);
}

static void start_processes(void) {
    char *arguments[] = {"true", NULL};
    pid_t child = fork();
    if (!child)
        _exit(0);
    say("fork", child > 0);
    errno = posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environ);
    say("spawn", !errno);
    say("system", !system("true"));
    fflush(stdout);
    say("exec", !execv("/bin/true", arguments));
}

/* On a pipe of its own, which has nobody to signal. */
static void set_flag(int flag) {
    int ends[2];
    say("fcntl", !pipe(ends) && !fcntl(ends[0], F_SETFL, flag));
}

int probe_effects(const char *word, const char *argument) {
    if (!strcmp(word, "files"))
        change_files(argument);
    else if (!strcmp(word, "attributes"))
        change_attributes(argument);
    else if (!strcmp(word, "read"))
        say("read", closed(fopen(argument, "r")));
    else if (!strcmp(word, "network"))
        reach_loopback(atoi(argument));
    else if (!strcmp(word, "processes"))
        start_processes();
    else if (!strcmp(word, "signal"))
        say("kill", !kill(atoi(argument), SIGTERM));
    else if (!strcmp(word, "flag"))
        set_flag(atoi(argument));
    else
        return 0;
    return 1;
}
