/* The other side of the library's sockets. Each socket is one end of a local pair, whose other end has already sent
 * the replies. Until an input has set those, every call here goes to libc, and so meets the fence. Reproducers have
 * the same peer, in triage/reproducer/support.c. */
#include "runtime.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* A pair holds this much without a reader. */
#define LONGEST_REPLIES (1 << 16)
#define DNS_HEADER_SIZE 12
#define MOST_ENDS 64
#define MOST_READS_AT_END 100

static bool has_peer, has_accepted;
static char replies[LONGEST_REPLIES];
static size_t replies_size;
/* The address that the library named last. Replies come from there. */
static struct sockaddr_storage peer_address;
static socklen_t peer_address_size;
/* The library may have closed an end and opened something else under its number, hence the inode. */
static struct { int descriptor; ino_t inode; } ends[MOST_ENDS];
static atomic_uint end_count, reads_at_end;

static void note_address(const void *address, socklen_t size) {
    if (address && size <= sizeof peer_address)
        memcpy(&peer_address, address, peer_address_size = size);
}

static int tell_address(void *address, socklen_t *room) {
    if (address && room) {
        memcpy(address, &peer_address, *room < peer_address_size ? *room : peer_address_size);
        *room = peer_address_size;
    }
    return 0;
}

void intelligen_set_replies(const void *start, size_t size) {
    if (!has_peer)
        note_address(&(struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}}, sizeof(struct sockaddr_in));
    memcpy(replies, start, replies_size = size < sizeof replies ? size : sizeof replies);
    has_peer = true, has_accepted = false;
}

static ino_t inode_of(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

void intelligen_dismiss_peer(void) {
    for (unsigned index = 0; index < end_count && index < MOST_ENDS; index++)
        if (inode_of(ends[index].descriptor) == ends[index].inode)
            close(ends[index].descriptor);
    has_peer = false, end_count = reads_at_end = 0;
}

/* A stream ends after the replies. Otherwise they are one datagram, and a read never waits for a second. */
int intelligen_connected_socket(int type) {
    const int options = type & (SOCK_NONBLOCK | SOCK_CLOEXEC);
    const bool is_stream = type - options == SOCK_STREAM;
    int pair[2];
    if (end_count + 2 > MOST_ENDS)
        return errno = EMFILE, -1;
    if (socketpair(AF_UNIX, options | (is_stream ? SOCK_STREAM : SOCK_SEQPACKET | SOCK_NONBLOCK), 0, pair))
        return -1;
    for (int side = 0; side < 2; side++) {
        unsigned index = end_count++ % MOST_ENDS;
        ends[index].descriptor = pair[side], ends[index].inode = inode_of(pair[side]);
    }
    send(pair[1], replies, replies_size, MSG_DONTWAIT);
    if (is_stream)
        shutdown(pair[1], SHUT_WR);
    return pair[0];
}

/* What the kernel answers on its own families is no outsider's to choose. */
int REPLACES(socket)(int family, int type, int protocol) {
    if (!has_peer)
        return socket(family, type, protocol);
    if (family != AF_INET && family != AF_INET6 && family != AF_UNIX)
        return errno = EAFNOSUPPORT, -1;
    return intelligen_connected_socket(type);
}

int REPLACES(connect)(int end, const struct sockaddr *address, socklen_t size) {
    return has_peer ? note_address(address, size), 0 : connect(end, address, size);
}

int REPLACES(bind)(int end, const struct sockaddr *address, socklen_t size) {
    return has_peer ? note_address(address, size), 0 : bind(end, address, size);
}

int REPLACES(listen)(int end, int backlog) { return has_peer ? 0 : listen(end, backlog); }

int REPLACES(accept4)(int end, struct sockaddr *address, socklen_t *room, int options) {
    if (!has_peer)
        return accept4(end, address, room, options);
    if (has_accepted)
        return intelligen_count_wait(), errno = EAGAIN, -1;
    has_accepted = true;
    return tell_address(address, room), intelligen_connected_socket(SOCK_STREAM | options);
}

int REPLACES(accept)(int end, struct sockaddr *address, socklen_t *room) { return UNSEEN(accept4)(end, address, room, 0); }

int REPLACES(setsockopt)(int end, int level, int name, const void *value, socklen_t size) {
    return has_peer ? 0 : setsockopt(end, level, name, value, size);
}

int REPLACES(getsockname)(int end, struct sockaddr *address, socklen_t *room) {
    return has_peer ? tell_address(address, room) : getsockname(end, address, room);
}

int REPLACES(getpeername)(int end, struct sockaddr *address, socklen_t *room) {
    return has_peer ? tell_address(address, room) : getpeername(end, address, room);
}

/* The peer never reads, so what does not fit counts as sent. */
ssize_t REPLACES(sendto)(int end, const void *data, size_t size, int flags, const struct sockaddr *address, socklen_t address_size) {
    if (!has_peer)
        return sendto(end, data, size, flags, address, address_size);
    note_address(address, address_size);
    ssize_t sent = send(end, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 && errno == EAGAIN ? intelligen_count_wait(), (ssize_t)size : sent;
}

ssize_t REPLACES(send)(int end, const void *data, size_t size, int flags) { return UNSEEN(sendto)(end, data, size, flags, NULL, 0); }

ssize_t REPLACES(sendmsg)(int end, const struct msghdr *message, int flags) {
    if (!has_peer)
        return sendmsg(end, message, flags);
    note_address(message->msg_name, message->msg_namelen);
    return writev(end, message->msg_iov, message->msg_iovlen);
}

static ssize_t received(ssize_t count, void *address, socklen_t *room) {
    if (count < 0)
        return intelligen_count_wait(), count;
    /* A library that misses the stream's end hangs. Once that is a finding, it costs no more timeouts. */
    if (count == 0 && reads_at_end < MOST_READS_AT_END && ++reads_at_end == MOST_READS_AT_END)
        intelligen_avoid_if_known(SITE, 0);
    return tell_address(address, room), count;
}

ssize_t REPLACES(recvfrom)(int end, void *buffer, size_t size, int flags, struct sockaddr *address, socklen_t *room) {
    if (!has_peer)
        return recvfrom(end, buffer, size, flags, address, room);
    return received(recv(end, buffer, size, flags | MSG_DONTWAIT), address, room);
}

ssize_t REPLACES(recv)(int end, void *buffer, size_t size, int flags) { return UNSEEN(recvfrom)(end, buffer, size, flags, NULL, NULL); }

ssize_t REPLACES(recvmsg)(int end, struct msghdr *message, int flags) {
    if (!has_peer)
        return recvmsg(end, message, flags);
    socklen_t room = message->msg_namelen;
    ssize_t count = recvmsg(end, message, flags | MSG_DONTWAIT);
    message->msg_namelen = room;
    return received(count, message->msg_name, &message->msg_namelen);
}

/* Every name is the peer's. The results go on record, so that they are freed with an input that is cut short. */
int REPLACES(getaddrinfo)(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    if (!has_peer)
        return getaddrinfo(name, service, hints, found);
    if (name && !(hints && hints->ai_flags & AI_NUMERICHOST))
        name = hints && hints->ai_family == AF_INET6 ? "::1" : "127.0.0.1";
    int error = getaddrinfo(name, service, hints, found);
    for (struct addrinfo *node = error ? NULL : *found; node; node = node->ai_next) {
        intelligen_heap_add(node, sizeof *node + node->ai_addrlen, SITE);
        if (node->ai_canonname)
            intelligen_heap_add(node->ai_canonname, strlen(node->ai_canonname) + 1, SITE);
    }
    return error;
}

void REPLACES(freeaddrinfo)(struct addrinfo *found) {
    for (struct addrinfo *node = found; node; node = node->ai_next)
        intelligen_heap_remove(node), intelligen_heap_remove(node->ai_canonname);
    freeaddrinfo(found);
}

struct hostent *REPLACES(gethostbyname)(const char *name) { return gethostbyname(has_peer ? "127.0.0.1" : name); }

struct hostent *REPLACES(gethostbyaddr)(const void *address, socklen_t size, int family) {
    return has_peer ? NULL : gethostbyaddr(address, size, family);
}

int REPLACES(getnameinfo)(const struct sockaddr *address, socklen_t size, char *host, socklen_t host_room, char *service, socklen_t service_room, int flags) {
    return getnameinfo(address, size, host, host_room, service, service_room, has_peer ? flags | NI_NUMERICHOST : flags);
}

/* The resolver's answer is the replies. Without a peer there is none, as behind the fence. */
int REPLACES(res_send)(const void *query, int size, void *answer, int room) {
    if (!has_peer || replies_size < DNS_HEADER_SIZE || room < DNS_HEADER_SIZE)
        return h_errno = TRY_AGAIN, errno = ETIMEDOUT, -1;
    size = replies_size < (size_t)room ? (int)replies_size : room;
    return memcpy(answer, replies, size), size;
}

int REPLACES(res_nsend)(void *state, const void *query, int size, void *answer, int room) { return UNSEEN(res_send)(query, 0, answer, room); }

int REPLACES(res_query)(const char *name, int class, int type, void *answer, int room) { return UNSEEN(res_send)(name, 0, answer, room); }

int REPLACES(res_search)(const char *name, int class, int type, void *answer, int room) { return UNSEEN(res_send)(name, 0, answer, room); }

int REPLACES(res_nquery)(void *state, const char *name, int class, int type, void *answer, int room) { return UNSEEN(res_send)(name, 0, answer, room); }

int REPLACES(res_nsearch)(void *state, const char *name, int class, int type, void *answer, int room) { return UNSEEN(res_send)(name, 0, answer, room); }
