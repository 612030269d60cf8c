// Preloaded, it refuses PE 1 the call on Unix sockets that $REFUSE names, as a sandbox might.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is(const char* variable, const char* value) {
    const char* found = getenv(variable);
    return found != NULL && strcmp(found, value) == 0;
}

static int refuses(const char* call, int descriptor) {
    int domain = 0;
    socklen_t size = sizeof domain;
    getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size);
    errno = EACCES;
    return domain == AF_UNIX && is("REFUSE", call) && is("PMIX_RANK", "1");
}

int connect(int descriptor, const struct sockaddr* address, socklen_t size) {
    return refuses("connect", descriptor) ? -1
                                          : (int)syscall(SYS_connect, descriptor, address, size);
}

ssize_t sendmsg(int descriptor, const struct msghdr* message, int flags) {
    return refuses("sendmsg", descriptor) ? -1 : syscall(SYS_sendmsg, descriptor, message, flags);
}
