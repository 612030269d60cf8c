// Barriers and syncs, and the ways in which programs reuse pSync arrays.
#include <algorithm>
#include <array>

#include "../harness/harness.hpp"

using namespace conformance;

namespace {

struct ActiveSet {
    int start;
    int log_stride;
    int size;

    int pe(int rank) const { return start + (rank % size << log_stride); }
    int my_rank() const { return (me - start) >> log_stride; }
};

ActiveSet everyone() { return {0, 0, npes}; }
ActiveSet my_parity() { return {me % 2, 1, (npes + 1 - me % 2) / 2}; }

class SyncArray {
public:
    SyncArray() : words_(SHMEM_SYNC_SIZE) {
        std::fill_n(&words_[0], SHMEM_SYNC_SIZE, SHMEM_SYNC_VALUE);
        shmem_sync_all();
    }
    ~SyncArray() {
        shmem_sync_all();
        CHECK_EQUAL(std::count(&words_[0], &words_[SHMEM_SYNC_SIZE], SHMEM_SYNC_VALUE),
                    SHMEM_SYNC_SIZE);
    }
    operator long*() const { return words_; }

private:
    Symmetric<long> words_;
};

// Every member adds to every member's counter for the round, so nobody can leave early unnoticed.
template <class Barrier>
void check_barrier(ActiveSet set, const Barrier& barrier) {
    constexpr int rounds = 24;
    const Symmetric<int> arrivals(rounds);
    for (int round = 0; round < rounds; ++round) {
        if (round % 4 == 0 && me == set.pe(round / 4)) sleep_microseconds(500);
        for (int rank = 0; rank < set.size; ++rank) {
            shmem_int_atomic_inc(&arrivals[round], set.pe(rank));
        }
        barrier();
        CHECK_EQUAL(arrivals[round], set.size);
    }
}

}  // namespace

CASE(barrier, all) { check_barrier(everyone(), shmem_barrier_all); }

CASE(barrier, sync_all) {
    check_barrier(everyone(), [] {
        shmem_quiet();
        shmem_sync_all();
    });
}

CASE(barrier, team_sync) {
    shmem_team_t row = SHMEM_TEAM_INVALID;
    shmem_team_t column = SHMEM_TEAM_INVALID;
    REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, nullptr, 0, &row, nullptr, 0, &column) == 0);
    check_barrier(my_parity(), [&] {
        shmem_quiet();
        CHECK_EQUAL(shmem_team_sync(column), 0);
    });
    shmem_team_destroy(row);
    shmem_team_destroy(column);
}

CASE(barrier, active_sets_reuse_one_psync) {
    for (const ActiveSet set : {everyone(), my_parity(), ActiveSet{me, 0, 1}}) {
        const SyncArray sync;
        check_barrier(set, [&] { shmem_barrier(set.start, set.log_stride, set.size, sync); });
        check_barrier(set, [&] {
            shmem_quiet();
            shmem_sync(set.start, set.log_stride, set.size, sync);
        });
    }
}

// Each PE belongs to two pairs, and may enter the second while its partner is still in its first.
CASE(barrier, overlapping_active_sets) {
    const std::array<SyncArray, 2> syncs;
    const Symmetric<int> pokes(2);
    for (int round = 1; round <= 10; ++round) {
        for (const int parity : {0, 1}) {
            const int start = me - (me + parity) % 2;
            if (start < 0 || start + 1 >= npes) continue;
            shmem_int_atomic_inc(&pokes[parity], me == start ? me + 1 : start);
            shmem_barrier(start, 0, 2, syncs.at(parity));
            CHECK(shmem_int_test(&pokes[parity], SHMEM_CMP_GE, round) == 1);
        }
    }
}

// Leaving one reduction proves that every PE has left the one before, so two sets of arrays can
// take turns with no barrier.
CASE(barrier, reductions_alternate_two_psyncs) {
    constexpr int rounds = 40;
    constexpr int work_size = SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1;
    for (const ActiveSet set : {everyone(), my_parity()}) {
        const Symmetric<int> work(2 * work_size);
        const Symmetric<int> sums(rounds);
        const Symmetric<int> mine;
        const std::array<SyncArray, 2> syncs;
        for (int round = 0; round < rounds; ++round) {
            *mine = round + set.my_rank();
            shmem_int_sum_to_all(&sums[round], mine, 1, set.start, set.log_stride, set.size,
                                 &work[round % 2 * work_size], syncs.at(round % 2));
            const int sum_of_ranks = set.size * (set.size - 1) / 2;
            CHECK_EQUAL(sums[round], round * set.size + sum_of_ranks);
        }
    }
}
