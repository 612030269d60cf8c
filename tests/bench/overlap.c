// How much of an 8-byte sum's time hides behind computing that takes as long as the blocking sum.
// With the argument "sleep" the PEs sleep instead, for when they outnumber the CPUs.
#include <shmemx.h>
#include <sys/prctl.h>

#include "timing.h"

enum { REPEATS = 200 };

static long mine = 1, total, work;
static bool sleeps;

static void compute(void) {
    if (sleeps) {
        nanosleep(&(struct timespec){0, work}, NULL);
        return;
    }
    uint64_t state = 0;
    for (long i = 0; i < work; i++) state = random_number(state);
    __asm__ volatile("" : : "r"(state));
}

static void sum(void) { shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &total, &mine, 1); }

static void both(void) {
    shmemx_req_h request;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &total, &mine, 1, &request);
    if (work > 0) compute();
    shmemx_req_wait(&request);
}

// The slowest PE's median.
static long nanoseconds_of(void (*run)(void)) {
    long times[REPEATS];
    shmem_barrier_all();
    for (int i = 0; i < REPEATS; i++) {
        const double start = shmemx_wtime();
        run();
        times[i] = (long)((shmemx_wtime() - start) * 1e9);
    }
    qsort(times, REPEATS, sizeof *times, ascending);
    return max_over_pes(times[REPEATS / 2]);
}

int main(int argc, char** argv) {
    shmem_init();
    sleeps = argc > 1 && strcmp(argv[1], "sleep") == 0;
    prctl(PR_SET_TIMERSLACK, 1000UL);
    const long blocking = nanoseconds_of(sum);
    const long started = nanoseconds_of(both);
    work = 100000;
    work = sleeps ? blocking : work * blocking / nanoseconds_of(compute) + 1;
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
