static long allocations_until_failure;
#define FAILS (allocations_until_failure > 0 && --allocations_until_failure == 0)
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
char *__real_strdup(const char *), *__real_strndup(const char *, size_t);
void *__wrap_malloc(size_t n) { return FAILS ? NULL : __real_malloc(n); }
void *__wrap_calloc(size_t n, size_t m) { return FAILS ? NULL : __real_calloc(n, m); }
void *__wrap_realloc(void *p, size_t n) { return FAILS ? NULL : __real_realloc(p, n); }
char *__wrap_strdup(const char *s) { return FAILS ? NULL : __real_strdup(s); }
char *__wrap_strndup(const char *s, size_t n) { return FAILS ? NULL : __real_strndup(s, n); }
#define calloc(n, m) __real_calloc(n, m) /* Only the library's allocations count. */

static void repeat_at(char *to, const void *data, size_t length, size_t times) {
    for (; times; times--, to += length) memcpy(to, data, length);
}

static char *file_named(char *name, const void *data, size_t length) {
    FILE *file = fopen(name, "wb");
    fwrite(data, 1, length, file);
    fclose(file);
    return name;
}

static void intelligen_free_element(void *element) { free(element); }

static struct source_file { char *data; size_t length, position; } source_files[64];

static struct source_file *source_file = source_files;

static void set_source(const char *data, size_t length) {
    source_file = source_files;
    free(source_file->data);
    *source_file = (struct source_file){(char *)memcpy(calloc(1, length + (1 << 20)), data, length), length, 0};
}

static size_t intelligen_open(const char *name) {
    static size_t handle;
    if (handle == 63) return 0;
    struct source_file *opened = &source_files[++handle];
    FILE *file = name && !strncmp(name, "input", 5) ? fopen(name, "rb") : NULL;
    opened->length = !file ? source_files->length : (fseek(file, 0, SEEK_END), ftell(file));
    opened->data = (char *)calloc(1, opened->length + (1 << 20));
    if (file) rewind(file), fread(opened->data, 1, opened->length, file), fclose(file);
    else if (opened->length) memcpy(opened->data, source_files->data, opened->length);
    return handle;
}

static void intelligen_select(size_t handle) {
    source_file = &source_files[handle < 64 && source_files[handle].data ? handle : 0];
}

static size_t intelligen_read(void *buffer, size_t size) {
    size_t left = source_file->position < source_file->length ? source_file->length - source_file->position : 0;
    size_t count = size < left ? size : left;
    if (count) memcpy(buffer, source_file->data + source_file->position, count);
    source_file->position += count;
    return count;
}

static void intelligen_write(const void *data, size_t size) {
    size_t start = source_file->position, end = source_file->position += size;
    if (start >= end || end > 1 << 20) return;
    if (!source_file->data) source_file->data = (char *)calloc(1, 1 << 20);
    memcpy(source_file->data + start, data, size);
    if (end > source_file->length) source_file->length = end;
}

static int64_t intelligen_seek(int64_t offset, int whence) {
    size_t base[] = {0, source_file->position, source_file->length};
    int64_t position = whence >= 0 && whence <= 2 ? (int64_t)(base[whence] + offset) : -1;
    return position < 0 ? -1 : (int64_t)(source_file->position = position);
}

static int64_t intelligen_length(void) { return source_file->length; }

static struct { const char *replies; size_t length; int has_accepted; socklen_t address_length; struct sockaddr_storage address; } fake_peer;

/* One end of a local pair, whose other end has sent the replies. */
static int connected_socket(int type) {
    int pair[2], options = type & (SOCK_NONBLOCK | SOCK_CLOEXEC), is_stream = type - options == SOCK_STREAM;
    socketpair(AF_UNIX, options | (is_stream ? SOCK_STREAM : SOCK_SEQPACKET | SOCK_NONBLOCK), 0, pair);
    send(pair[1], fake_peer.replies, fake_peer.length, MSG_DONTWAIT);
    if (is_stream) shutdown(pair[1], SHUT_WR);
    return pair[0];
}

static int note_address(const void *address, socklen_t length) {
    if (address && length <= sizeof fake_peer.address) memcpy(&fake_peer.address, address, fake_peer.address_length = length);
    return 0;
}

static int tell_address(void *address, socklen_t *room) {
    if (address && room) memcpy(address, &fake_peer.address, *room < fake_peer.address_length ? *room : fake_peer.address_length), *room = fake_peer.address_length;
    return 0;
}

static void set_replies(const char *replies, size_t length) {
    if (!fake_peer.replies) note_address("\2\0\0\0\177\0\0\1\0\0\0\0\0\0\0", 16); /* 127.0.0.1 */
    fake_peer.replies = replies, fake_peer.length = length, fake_peer.has_accepted = 0;
}
int __real_getaddrinfo(const char *, const char *, const struct addrinfo *, void *);
void *__real_gethostbyname(const char *);
ssize_t __real_recvmsg(int, struct msghdr *, int), __real_recv(int, void *, size_t, int), __real_send(int, const void *, size_t, int);
int __wrap_socket(int family, int type) { return family == AF_INET || family == AF_INET6 || family == AF_UNIX ? connected_socket(type) : (errno = EAFNOSUPPORT, -1); }
int __wrap_connect(int fd, const void *address, socklen_t length) { return note_address(address, length); }
int __wrap_bind(int fd, const void *address, socklen_t length) { return note_address(address, length); }
int __wrap_listen(void) { return 0; }
int __wrap_setsockopt(void) { return 0; }
int __wrap_accept4(int fd, void *address, socklen_t *room, int options) { return fake_peer.has_accepted++ ? (errno = EAGAIN, -1) : (tell_address(address, room), connected_socket(SOCK_STREAM | options)); }
int __wrap_accept(int fd, void *address, socklen_t *room) { return __wrap_accept4(fd, address, room, 0); }
int __wrap_getsockname(int fd, void *address, socklen_t *room) { return tell_address(address, room); }
int __wrap_getpeername(int fd, void *address, socklen_t *room) { return tell_address(address, room); }
ssize_t __wrap_sendto(int fd, const void *data, size_t size, int flags, const void *address, socklen_t length) { return note_address(address, length), send(fd, data, size, MSG_NOSIGNAL); }
ssize_t __wrap_sendmsg(int fd, const struct msghdr *sent) { return note_address(sent->msg_name, sent->msg_namelen), writev(fd, sent->msg_iov, sent->msg_iovlen); }
ssize_t __wrap_recvfrom(int fd, void *buffer, size_t size, int flags, void *address, socklen_t *room) { return tell_address(address, room), recv(fd, buffer, size, flags | MSG_DONTWAIT); }
ssize_t __wrap_recvmsg(int fd, struct msghdr *got, int flags) {
    socklen_t room = got->msg_namelen;
    ssize_t count = __real_recvmsg(fd, got, flags | MSG_DONTWAIT);
    return got->msg_namelen = room, tell_address(got->msg_name, &got->msg_namelen), count;
}
ssize_t __wrap_send(int fd, const void *data, size_t size, int flags) { return __real_send(fd, data, size, flags | MSG_NOSIGNAL); }
ssize_t __wrap_recv(int fd, void *buffer, size_t size, int flags) { return __real_recv(fd, buffer, size, flags | MSG_DONTWAIT); }
int __wrap_res_send(const void *query, int size, void *answer, int room) {
    size = fake_peer.length < (size_t)room ? (int)fake_peer.length : room;
    return size < 12 ? (h_errno = TRY_AGAIN, errno = ETIMEDOUT, -1) : (memcpy(answer, fake_peer.replies, size), size);
}
int __wrap_res_nsend(void *state, const void *query, int size, void *answer, int room) { return __wrap_res_send(query, 0, answer, room); }
int __wrap_res_query(const char *name, int kind, int type, void *answer, int room) { return __wrap_res_send(name, 0, answer, room); }
int __wrap_res_search(const char *name, int kind, int type, void *answer, int room) { return __wrap_res_send(name, 0, answer, room); }
int __wrap_res_nquery(void *state, const char *name, int kind, int type, void *answer, int room) { return __wrap_res_send(name, 0, answer, room); }
int __wrap_res_nsearch(void *state, const char *name, int kind, int type, void *answer, int room) { return __wrap_res_send(name, 0, answer, room); }
void *__wrap_gethostbyaddr(void) { return NULL; }
void *__wrap_gethostbyname(void) { return __real_gethostbyname("127.0.0.1"); }
int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, void *found) {
    if (name && !(hints && hints->ai_flags & AI_NUMERICHOST)) name = hints && hints->ai_family == AF_INET6 ? "::1" : "127.0.0.1";
    return __real_getaddrinfo(name, service, hints, found);
}

__attribute__((noreturn)) static void intelligen_abandon(void) { _Exit(0); }

/* Old pointers on the stack or in a register would hide the leak. */
static void wipe_stack(void) __attribute__((no_sanitize("address"))) {
    volatile char stack[1 << 15];
    for (size_t at = 0; at < sizeof stack; at++) stack[at] = 0;
}
const char *leak_options(void) __asm__("__lsan_default_options");
const char *leak_options(void) { return "use_registers=0"; }

static void intelligen_use_bytes(const void *start, int64_t size) {
    static volatile int zeros;
    for (int64_t at = 0; start && at < size; at++)
        if (!((const char *)start)[at]) zeros++;
}

static void intelligen_use_text(const void *text) { intelligen_use_bytes(text, text ? strlen((const char *)text) + 1 : 0); }

static void intelligen_use_output(const void *start, int64_t size) { intelligen_use_bytes(start, size); }

struct intelligen_bytes { unsigned char *start; size_t size; };

static void intelligen_copy(struct intelligen_bytes *copy, const void *start, size_t size) {
    intelligen_use_bytes(start, size);
    *copy = (struct intelligen_bytes){memcpy(calloc(1, size + 1), start, size), size};
}

static void intelligen_show(const char *label, const unsigned char *start, size_t size) {
    fprintf(stderr, start ? "%s %zu bytes, \"" : "%s a failure", label, size);
    for (size_t at = 0; at < size; at++) fprintf(stderr, start[at] >= ' ' && start[at] <= '~' ? "%c" : "\\%03o", start[at]);
    fputs(start ? "\"\n" : "\n", stderr);
}

static void intelligen_expect(const char *kind, const char *property, const void *start, size_t size, const struct intelligen_bytes *actual) {
    if (actual->start && actual->size == size && !memcmp(start, actual->start, size)) return;
    fprintf(stderr, "==0==ERROR: Property: %s: %s\n", kind, property);
    intelligen_show("expected:", start, size);
    intelligen_show("actual:  ", actual->start, actual->size);
    abort();
}

static void intelligen_expect_at_most(const char *kind, const char *property, size_t bound, size_t actual) {
    if (actual <= bound) return;
    fprintf(stderr, "==0==ERROR: Property: %s: %s\nexpected: at most %zu bytes\nactual:   %zu bytes\n", kind, property, bound, actual);
    abort();
}

/* Null while the calls go to the C. */
static void *the_port;

static int intelligen_is_there(const void *start, size_t size) {
    void *__asan_region_is_poisoned(void *, size_t);
    return start && size < 4 << 20 && !__asan_region_is_poisoned((void *)start, size);
}

/* Keeps each value that the C gives, and stops at the first that the port gives otherwise. */
static void intelligen_same_span(const char *label, const void *start, int64_t size) {
    static struct intelligen_bytes from_c[1000];
    static int count[2];
    struct intelligen_bytes *kept = &from_c[count[!the_port]++];
    if (size < 0 || !intelligen_is_there(start, size)) start = "", size = 0;
    if (!the_port) intelligen_copy(kept, start, size);
    if (kept->size == size && (!size || !memcmp(kept->start, start, size))) return;
    fprintf(stderr, "==0==ERROR: Property: port-differs: %s\n", label);
    intelligen_show("C:   ", kept->start, kept->size);
    intelligen_show("port:", (const unsigned char *)start, size);
    abort();
}

static void intelligen_same_number(const char *label, long double number) {
    char text[64];
    intelligen_same_span(label, text, snprintf(text, sizeof text, number == number ? "%.21Lg" : "nan", number));
}

static void intelligen_same_bytes(const void *start, int64_t size) { intelligen_same_span("the bytes that it gives", start, size); }

static void intelligen_same_output(const void *start, int64_t size) { intelligen_same_span("its output", start, size); }

static void intelligen_same_block(const char *label, const void *start) {
    void *__asan_region_is_poisoned(void *, size_t);
    const char *end = (const char *)__asan_region_is_poisoned((void *)start, 4096);
    intelligen_same_span(label, start, end ? end - (const char *)start : 4096);
}

static void intelligen_same_text(const void *text) { intelligen_same_span("the text that it gives", text, text ? strlen((const char *)text) : 0); }

static void intelligen_same_call(const char *function) { fprintf(stderr, "%s has returned from %s\n", the_port ? "The port" : "The C", function); }
