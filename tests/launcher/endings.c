// An OpenSHMEM program in which the last PE ends in the way that the first argument names, while
// the others wait for it. The second argument is a status.
#include <shmem.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* way;

static bool is(const char* name) { return strcmp(way, name) == 0; }

static void end_last_pe(int status) {
    static long target;
    if (is("crash")) raise(SIGSEGV);
    if (is("kill")) raise(SIGKILL);
    if (is("exit")) exit(status);
    if (is("_exit")) _exit(status);
    if (is("global-exit")) shmem_global_exit(status);
    if (is("bad-pe")) shmem_long_p(&target, 1, shmem_n_pes());
    while (is("hang")) pause();
}

int main(int argc, char** argv) {
    static long target;
    way = argc > 1 ? argv[1] : "clean";
    const int status = argc > 2 ? atoi(argv[2]) : 0;
    if (is("all-before-init")) shmem_barrier_all();
    shmem_init();
    const bool last = shmem_my_pe() == shmem_n_pes() - 1;
    printf("PE %d of %d", shmem_my_pe(), shmem_n_pes());
    if (!is("global-exit")) printf("\n");  // Without a newline, the text needs a flush.
    shmem_barrier_all();

    if (is("all-return")) return status;
    if (is("all-_exit")) _exit(status);
    if (is("all-bad-pe")) shmem_long_p(&target, 1, -1);
    if (is("all-global-exit")) shmem_global_exit(status);
    if (last) end_last_pe(status);
    shmem_barrier_all();
    shmem_finalize();

    if (is("after-finalize")) {
        if (last) _exit(status);
        sleep(1);  // Longer than oshrun would wait before ending the job.
        printf("ran on\n");
    }
    return 0;
}
