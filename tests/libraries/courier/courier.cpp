#include "courier.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <resolv.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>

static void *volatile sink;
static volatile int scores[8];

/* Bug: the greeting says how much of it is copied. */
int courier_greet(const char *host) {
    addrinfo hints = {}, *found;
    hints.ai_socktype = SOCK_STREAM;
    if (getaddrinfo(host, "79", &hints, &found))
        return -1;
    int link = socket(found->ai_family, found->ai_socktype, 0);
    int error = connect(link, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    unsigned char greeting[300] = {}, name[16];
    pollfd watched = {link, POLLIN, 0};
    if (!error && write(link, "?", 1) == 1 && poll(&watched, 1, 5000) == 1 && read(link, greeting, sizeof greeting) > 1 && *greeting == '+')
        sink = memcpy(name, greeting + 2, greeting[1]);
    return close(link);
}

/* Bug: an answer from the right address is trusted. */
int courier_ask(const char *host) {
    sockaddr_in server = {AF_INET, htons(53)}, sender;
    socklen_t size = sizeof sender;
    if (inet_pton(AF_INET, host, &server.sin_addr) != 1)
        return -1;
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    unsigned char answer[2];
    if (sendto(link, "?", 1, 0, (sockaddr *)&server, sizeof server) == 1)
        while (recvfrom(link, answer, 2, 0, (sockaddr *)&sender, &size) == 2)
            if (!memcmp(&sender, &server, sizeof server) && *answer == '!')
                scores[answer[1] % 9] = 1;
    return close(link);
}

/* Bug: the resolver's count of answers is trusted, once there is a file to keep them in. */
int courier_look_up(const char *name) {
    const char *folder = getenv("TMPDIR");
    std::string path = std::string(folder ? folder : "/tmp") + "/answersXXXXXX";
    unsigned char answer[64];
    if (res_query(name, C_IN, T_TXT, answer, sizeof answer) < 0 || close(mkstemp(&path[0])))
        return -1;
    unlink(path.c_str());
    return scores[answer[7] % 9];
}

/* Bug: within a quotation it misses the end of the stream. */
int courier_serve(void) {
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    sockaddr_in address = {AF_INET, htons(79)};
    int door = socket(AF_INET, SOCK_STREAM, 0), link = -1;
    if (!bind(door, (sockaddr *)&address, sizeof address) && !listen(door, 1))
        link = accept(door, nullptr, nullptr);
    char letter = 0;
    if (recv(link, &letter, 1, 0) == 1 && letter == '"')
        for (letter = 0; letter != '"';)
            recv(link, &letter, 1, 0);
    sigprocmask(SIG_SETMASK, &old, nullptr);
    return close(link), close(door);
}

/* It waits for events until it is stopped, which is no bug. Nor is it one that it needs a low descriptor. */
int courier_loop(const unsigned char *data, size_t size) {
    int events = dup(0);
    if (events > 600)
        __builtin_trap();
    while (size && *data != 'q')
        poll(nullptr, 0, *data == 'w' ? -1 : 60000);
    return close(events);
}

/* Bug: an escape may be the last byte. */
int courier_recode(char **inbuf, size_t *inbytesleft, char **outbuf, size_t *outbytesleft) {
    if (!inbuf || !*inbuf || !outbuf || !*outbuf)
        return -1;
    for (; *inbytesleft && *outbytesleft; ++*inbuf, --*inbytesleft, ++*outbuf, --*outbytesleft)
        **outbuf = (*inbuf)[**inbuf == '%'];
    return 0;
}

/* Bug: a leak. libFuzzer's report of it needs `reserve` too. */
int courier_label(const char *text) {
    std::string label;
    label.reserve(100);
    label += text;
    if (*text == '#')
        sink = strdup(label.c_str()), sink = nullptr;
    return label.size();
}

/* It blocks every signal behind libc's back, and never returns. */
int courier_stall(const char *text) {
    unsigned long all = -1;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, nullptr, sizeof all);
    for (;;)
        if (syscall(SYS_poll, nullptr, 0, -1) == *text + 1000)
            return 0;
}
