/* A library that talks over sockets and waits. Its C++ source has planted bugs. */
#ifndef COURIER_H
#define COURIER_H
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

int courier_greet(const char *host);
int courier_ask(const char *host);
int courier_look_up(const char *name);
int courier_serve(void);
int courier_loop(const unsigned char *data, size_t size);
int courier_recode(char **inbuf, size_t *inbytesleft, char **outbuf, size_t *outbytesleft);
int courier_label(const char *text);
int courier_stall(const char *text);

#ifdef __cplusplus
}
#endif
#endif
