#include "../harness/harness.hpp"

using namespace conformance;

namespace {

// Nothing here completes the put but shmem_clear_lock.
void increment_and_clear(long* counter, int owner, long* lock) {
    shmem_long_p(counter, shmem_long_g(counter, owner) + 1, owner);
    shmem_clear_lock(lock);
}

// PE 0 holds the lock while the others ask for it from the last PE down, `gap` microseconds
// apart. Then it lets go and at once asks again, which must put it at the back.
bool served_in_order(long gap) {
    const Symmetric<long> lock;
    const Symmetric<int> turn;
    const Symmetric<int> served;
    if (me == 0) {
        shmem_set_lock(lock);
        shmem_int_atomic_set(turn, 1, previous_pe());
    }
    shmem_int_wait_until(turn, SHMEM_CMP_EQ, 1);
    sleep_microseconds(gap);
    if (me == 0) {
        shmem_clear_lock(lock);
    } else {
        shmem_int_atomic_set(turn, 1, previous_pe());
        shmem_quiet();
    }
    shmem_set_lock(lock);
    const int place = shmem_int_atomic_fetch_inc(served, 0);
    shmem_clear_lock(lock);
    return same_on_every_pe(place + me);
}

}  // namespace

CASE(lock, excludes_and_completes_puts) {
    constexpr long rounds = 20;
    static long static_lock;
    const Symmetric<long> heap_locks(2);
    const Symmetric<long> counters(3);
    for (int round = 0; round < rounds; ++round) {
        shmem_set_lock(&static_lock);
        increment_and_clear(&counters[0], npes - 1, &static_lock);

        shmem_set_lock(&heap_locks[0]);
        shmem_set_lock(&heap_locks[1]);
        increment_and_clear(&counters[1], npes / 2, &heap_locks[0]);
        increment_and_clear(&counters[2], 0, &heap_locks[1]);
    }
    shmem_sync_all();
    CHECK_EQUAL(shmem_long_g(&counters[0], npes - 1), rounds * npes);
    CHECK_EQUAL(shmem_long_g(&counters[1], npes / 2), rounds * npes);
    CHECK_EQUAL(shmem_long_g(&counters[2], 0), rounds * npes);
}

// The next holder finds every PE's counter raised, and may overwrite what the last one was getting.
CASE(lock, completes_gets_and_puts_to_every_pe) {
    constexpr long rounds = 5;
    constexpr std::size_t count = 100'000;
    const Symmetric<long> lock;
    const Symmetric<long> counter;
    const Symmetric<long> bulk(count);
    std::vector<long> got(count);
    for (int round = 0; round < rounds; ++round) {
        shmem_set_lock(lock);
        const long turn = shmem_long_g(counter, 0);
        for (int pe = 0; pe < npes; ++pe) {
            CHECK_EQUAL(shmem_long_g(counter, pe), turn);
            shmem_long_p(counter, turn + 1, pe);
        }
        shmem_long_p(&bulk[count - 1], turn + 1, 0);
        shmem_quiet();
        shmem_long_get_nbi(got.data(), bulk, count, 0);
        for (int pe = 0; pe < npes; ++pe) shmem_long_p(counter, turn + 2, pe);
        shmem_clear_lock(lock);
        CHECK_EQUAL(got.back(), turn + 1);
    }
    shmem_sync_all();
    CHECK_EQUAL(shmem_long_g(counter, me), 2 * rounds * npes);
}

CASE(lock, test_does_not_wait) {
    const Symmetric<long> lock;
    for (const int holder : {0, npes / 2, npes - 1}) {
        if (me == holder) REQUIRE(shmem_test_lock(lock) == 0);
        shmem_barrier_all();
        if (me != holder) CHECK_EQUAL(shmem_test_lock(lock), 1);
        shmem_barrier_all();
        if (me == holder) shmem_clear_lock(lock);
        shmem_barrier_all();
    }
}

CASE(lock, test_and_set_mix) {
    constexpr long rounds = 10;
    const Symmetric<long> lock;
    const Symmetric<long> counter;
    for (int round = 0; round < rounds; ++round) {
        if ((round + me) % 2 == 0 || shmem_test_lock(lock) != 0) shmem_set_lock(lock);
        increment_and_clear(counter, 0, lock);
    }
    shmem_sync_all();
    CHECK_EQUAL(shmem_long_g(counter, 0), rounds * npes);
}

// No call reveals that a PE has joined the queue, so only time can space the requests. A busy
// machine needs wider gaps; a lock that lets its last holder push in fails at every gap.
CASE(lock, first_come_first_served) {
    bool in_order = false;
    for (long gap = 2000; gap < 1'000'000 && !in_order; gap *= 4) in_order = served_in_order(gap);
    CHECK(in_order);
}
