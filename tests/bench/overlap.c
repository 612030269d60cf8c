// How much of an 8-byte sum's time hides behind computing that takes as long as the blocking sum.
// With the argument "sleep" the PEs sleep instead, for when they outnumber the CPUs.
#include <shmemx.h>
#include <sys/prctl.h>

#include "timing.h"

enum { REPEATS = 40 };

static long mine = 1, total, work;
static bool sleeps;

static long my_cpu_nanoseconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000L + used.tv_nsec;
}

// What other threads take from this one's CPU makes it last longer.
static void compute(void) {
    if (sleeps) {
        nanosleep(&(struct timespec){0, work}, NULL);
        return;
    }
    for (const long end = my_cpu_nanoseconds() + work; my_cpu_nanoseconds() < end;) continue;
}

static void sum(void) { shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &mine, 1); }

static void both(void) {
    shmemx_req_h request;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &total, &mine, 1, &request);
    if (work > 0) compute();
    shmemx_req_wait(&request);
}

static void (*timed)(void);
static void repeat(long count) {
    while (count-- > 0) timed();
}

// A batch's mean, as PEs that are out of step take turns to wait.
static long nanoseconds_of(void (*run)(void)) {
    long batches[BATCHES];
    timed = run;
    for (int i = 0; i < BATCHES; i++) batches[i] = batch_nanoseconds(repeat, REPEATS) / REPEATS;
    qsort(batches, BATCHES, sizeof *batches, ascending);
    return batches[BATCHES / 2];
}

int main(int argc, char** argv) {
    shmem_init();
    sleeps = argc > 1 && strcmp(argv[1], "sleep") == 0;
    prctl(PR_SET_TIMERSLACK, 1000UL);
    const long blocking = nanoseconds_of(sum);
    const long started = nanoseconds_of(both);
    work = blocking;
    const long computing = nanoseconds_of(compute);
    const long overlapped = nanoseconds_of(both);
    if (total != shmem_n_pes()) give_up("the sum is wrong");
    if (shmem_my_pe() == 0) {
        printf(
            "blocking_ns %ld\nstart_and_wait_ns %ld\ncomputing_ns %ld\noverlapped_ns "
            "%ld\nhidden_percent %ld\n",
            blocking, started, computing, overlapped,
            100 - 100 * (overlapped - computing) / blocking);
    }
    shmem_finalize();
    return 0;
}
