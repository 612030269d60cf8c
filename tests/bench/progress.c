/* How promptly a PE that is outside the library is served. Two PEs, on two hosts.
 *
 * PE 0 prints "NAME MEDIAN MEAN": the nanoseconds that a round takes.
 */
#include "timing.h"

enum { rounds = 1001, words = 1024 };

static long block[words], source[words], flag, counter;
static int me;
static long not_counted;

static long nanoseconds_now(void) { return (long)(seconds_now() * 1e9); }

static void wait_for(long round) { shmem_long_wait_until(&flag, SHMEM_CMP_GE, round); }
static void spin_for(long round) {
    while (*(volatile long*)&flag < round) continue;
}

static void bounce(long round, void (*order)(void), void (*await)(long)) {
    if (me == 1) await(round);
    shmem_long_put(block, source, words, 1 - me);
    order();
    shmem_long_p(&flag, round, 1 - me);
    if (me == 0) await(round);
}
static void bounce_fence_wait(long round) { bounce(round, shmem_fence, wait_for); }
static void bounce_fence_spin(long round) { bounce(round, shmem_fence, spin_for); }
static void bounce_quiet_wait(long round) { bounce(round, shmem_quiet, wait_for); }
static void bounce_quiet_spin(long round) { bounce(round, shmem_quiet, spin_for); }

static void fetch_add(long round, void (*occupy_target)(long)) {
    if (me == 1 && round == 1) occupy_target(rounds);
    if (me == 0) shmem_long_atomic_fetch_add(&flag, 1, 1);
}
static void put_now_and_then(long last_round) {
    while (*(volatile long*)&flag < last_round) {
        shmem_long_p(&counter, 0, 0);
        for (const long start = nanoseconds_now(); nanoseconds_now() < start + 200000;) continue;
    }
}
static void fetch_add_waiting(long round) { fetch_add(round, wait_for); }
static void fetch_add_computing(long round) { fetch_add(round, spin_for); }
static void fetch_add_putting(long round) { fetch_add(round, put_now_and_then); }

// Claims work, copies it, and says so. The thief then works, for a time that is not counted.
static void steal(long round, void (*occupy_target)(long)) {
    if (me == 1 && round == 1) occupy_target(rounds);
    if (me == 1) return;
    shmem_long_atomic_compare_swap(&counter, round - 1, round, 1);
    shmem_long_get(source, block, 8, 1);
    shmem_long_atomic_swap(&flag, round, 1);
    const long start = nanoseconds_now();
    while ((not_counted = nanoseconds_now() - start) < 300000) continue;
}
static void steal_waiting(long round) { steal(round, wait_for); }
static void steal_computing(long round) { steal(round, spin_for); }

static void measure(const char* name, void (*run)(long)) {
    static long times[rounds];
    flag = 0;
    shmem_barrier_all();
    long total = 0;
    for (long round = 1; round <= rounds; ++round) {
        const long start = nanoseconds_now();
        run(round);
        total += times[round - 1] = nanoseconds_now() - start - not_counted;
    }
    shmem_barrier_all();
    qsort(times, rounds, sizeof *times, ascending);
    if (me == 0) printf("%s %ld %ld\n", name, times[rounds / 2], total / rounds);
}

int main(void) {
#define MEASURE(name) measure(#name, name)
    shmem_init();
    me = shmem_my_pe();
    if (shmem_n_pes() != 2) shmem_global_exit(2);
    MEASURE(bounce_fence_wait);
    MEASURE(bounce_fence_spin);
    MEASURE(bounce_quiet_wait);
    MEASURE(bounce_quiet_spin);
    MEASURE(fetch_add_waiting);
    MEASURE(fetch_add_computing);
    MEASURE(fetch_add_putting);
    MEASURE(steal_waiting);
    MEASURE(steal_computing);
    shmem_finalize();
    return 0;
}
