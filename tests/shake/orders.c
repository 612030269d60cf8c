// Orders that shaking must keep, and orders that it must break. Needs 3 PEs.
#include <shmem.h>
#include <stdint.h>
#include <time.h>

#include "../api/programs/scenario.h"

static long data, flag;
static int me;

static void await_flag(long round) { shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round); }

// Whether `stale` holds on some PE within so many rounds.
static int ever(int (*stale)(long round), long rounds) {
    static int seen;
    seen = 0;
    for (long round = 1; round <= rounds && !seen; ++round) {
        seen = stale(round);
        shmem_barrier_all();
        shmem_int_max_reduce(SHMEM_TEAM_WORLD, &seen, &seen, 1);
    }
    return seen;
}

static int sync_without_quiet(long round) {
    if (me == 0) shmem_long_p(&data, round, 1);
    shmem_sync_all();
    const int stale = me == 1 && data != round;
    shmem_sync_all();
    return stale;
}

static int get_after_put(long round) {
    if (me != 0) return 0;
    shmem_long_p(&data, round, 1);
    return shmem_long_g(&data, 1) != round;
}

static int get_after_fence(long round) {
    if (me != 0) return 0;
    shmem_long_p(&data, round, 1);
    shmem_fence();
    return shmem_long_g(&data, 1) != round;
}

static int fetch_before_quiet(long round) {
    if (me != 0) return 0;
    long fetched = -1;
    shmem_long_atomic_fetch_inc_nbi(&fetched, &data, 1);
    const int stale = fetched != round - 1;
    shmem_quiet();
    EXPECT(fetched == round - 1);
    return stale;
}

static int fence_between_pes(long round) {
    if (me == 0) {
        shmem_long_p(&data, round, 1);
        shmem_fence();
        shmem_long_atomic_set(&flag, round, 2);
    }
    if (me != 2) return 0;
    await_flag(round);
    return shmem_long_g(&data, 1) != round;
}

static int quiet_of_another_context(long round) {
    shmem_ctx_t ctx;
    EXPECT(shmem_ctx_create(0, &ctx) == 0);
    if (me == 0) shmem_ctx_long_p(ctx, &data, round, 1);
    shmem_barrier_all();
    const int stale = me == 1 && data != round;
    shmem_barrier_all();
    shmem_ctx_destroy(ctx);
    return stale;
}

static int store_after_fence(long round) {
    if (me == 0) {
        shmem_long_p(&data, round, 1);
        shmem_fence();
        __atomic_store_n((long*)shmem_ptr(&flag, 1), round, __ATOMIC_RELEASE);
    }
    if (me != 1) return 0;
    await_flag(round);
    return data != round;
}

static int own_store_after_fence(long round) {
    shmem_long_p(&data, -1, me);
    shmem_fence();
    data = round;
    shmem_quiet();
    return data != round;
}

static void compute(void) {
    const struct timespec length = {0, 50000000};
    nanosleep(&length, NULL);
}

static int late_read(long round) {
    (void)round;
    long fetched = -1;
    if (me == 0) shmem_long_get_nbi(&fetched, &data, 1, 1);
    compute();
    const int stale = me == 0 && fetched == -1;
    shmem_quiet();
    return stale;
}

static int late_reuse(long round) {
    long source = round;
    if (me == 0) shmem_long_put_nbi(&data, &source, 1, 1);
    compute();
    source = -1;
    shmem_barrier_all();
    return me == 1 && data == -1;
}

static int late_flag(long round) {
    static long message[2];
    const long source[2] = {round, round};
    if (me == 0) shmem_long_put(message, source, 2, 1);
    compute();
    if (me == 0) shmem_long_atomic_set(&flag, round, 1);
    if (me == 1) await_flag(round);
    return me == 1 && message[1] != round;
}

static int late_sync(long round) {
    if (me == 0) shmem_long_atomic_set(&data, round, 1);
    compute();
    shmem_sync_all();
    const int stale = me == 1 && data != round;
    shmem_sync_all();
    return stale;
}

// A busy host may stretch a round past any delay, so each has many.
static void computing_hides_nothing(void) {
    EXPECT(ever(late_read, 1));
    EXPECT(ever(late_reuse, 40));
    EXPECT(ever(late_sync, 40));
    EXPECT(ever(late_flag, 40));
}

#define BROKEN(order) \
    static void order##_is_broken(void) { EXPECT(ever(order, 500)); }
#define KEPT(order) \
    static void order##_is_kept(void) { EXPECT(!ever(order, 40)); }
BROKEN(sync_without_quiet)
BROKEN(get_after_put)
BROKEN(fetch_before_quiet)
BROKEN(fence_between_pes)
BROKEN(quiet_of_another_context)
KEPT(get_after_fence)
KEPT(store_after_fence)
KEPT(own_store_after_fence)

// Neither PE calls the library while its put is held.
static void puts_land_unattended(void) {
    const struct timespec nap = {0, 100000};
    if (me < 2) shmem_long_p(&flag, 1, 1 - me);
    while (me < 2 && __atomic_load_n(&flag, __ATOMIC_ACQUIRE) == 0) nanosleep(&nap, NULL);
}

// Only the end of a large put is held, so its two parts must still meet.
static void large_puts_arrive_whole(void) {
    static uint64_t signal;
    const size_t count = 3 * MEBIBYTE / sizeof(long) + 5;
    long* source = malloc(2 * count * sizeof *source);
    long* dest = shmem_calloc(4 * count, sizeof *dest);
    EXPECT(source && dest);
    if (me == 0) {
        for (size_t i = 0; i < 2 * count; ++i) source[i] = (long)i + 1;
        shmem_long_put_signal(dest, source, count, &signal, 1, SHMEM_SIGNAL_SET, 1);
        shmem_long_iput(dest + count, source, 3, 2, count, 1);
        memset(source, 0, 2 * count * sizeof *source);
    }
    if (me == 1) shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 1);
    for (size_t i = 0; me == 1 && i < count; ++i) EXPECT(dest[i] == (long)i + 1);
    shmem_barrier_all();
    for (size_t i = 0; me == 1 && i < 3 * count; ++i) {
        EXPECT(dest[count + i] == (i % 3 == 0 ? (long)i / 3 * 2 + 1 : 0));
    }
    free(source);
}

static void memory_is_bounded(void) {
    const size_t size = 64 * MEBIBYTE;
    char* buffer = shmem_malloc(size);
    EXPECT(buffer);
    if (me != 0) return;
    memset(buffer, 1, size);
    shmem_putmem(buffer, buffer, size, 1);
    EXPECT(peak_memory() < 2 * size + 32 * MEBIBYTE);
    for (int i = 0; i < 256; ++i) shmem_putmem(buffer, buffer, MEBIBYTE, 1);
    for (int i = 0; i < 500000; ++i) shmem_long_atomic_inc(&data, 1);
    EXPECT(peak_memory() < 2 * size + 32 * MEBIBYTE);
}

static void three_inits(void) {
    for (int i = 0; i < 2; ++i) {
        shmem_finalize();
        shmem_init();
    }
}

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {
        SCENARIO(sync_without_quiet_is_broken),
        SCENARIO(get_after_put_is_broken),
        SCENARIO(fetch_before_quiet_is_broken),
        SCENARIO(fence_between_pes_is_broken),
        SCENARIO(quiet_of_another_context_is_broken),
        SCENARIO(get_after_fence_is_kept),
        SCENARIO(store_after_fence_is_kept),
        SCENARIO(own_store_after_fence_is_kept),
        SCENARIO(puts_land_unattended),
        SCENARIO(large_puts_arrive_whole),
        SCENARIO(memory_is_bounded),
        SCENARIO(three_inits),
        SCENARIO(computing_hides_nothing),
    };
    EXPECT(argc == 2);
    shmem_init();
    me = shmem_my_pe();
    RUN_NAMED(argv[1], scenarios);
    shmem_finalize();
}
