// Preloaded, it ends a program that would accept connections.
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int listen(int socket, int backlog) {
    fprintf(stderr, "listen(%d, %d)\n", socket, backlog);
    _exit(1);
}
