// What existing programs do, though the specification does not promise that it works.
#include <shmem.h>
#include <unistd.h>

#include <complex>
#include <cstdint>
#include <thread>

#include "scenario.h"

namespace {

int next() { return (shmem_my_pe() + 1) % shmem_n_pes(); }

struct FreedAtExit {
    void* block = nullptr;
    ~FreedAtExit() { shmem_free(block); }
} freed_at_exit;

void only_start_pes() { start_pes(0); }

void start_pes_then_finalize() {
    start_pes(0);
    shmem_finalize();
}

// The other PEs have left main by the time PE 0 turns to them.
void start_pes_waits_at_exit() {
    static int number = 7;
    start_pes(0);
    if (shmem_my_pe() != 0) return;
    usleep(50'000);
    EXPECT(shmem_int_g(&number, next()) == 7);
}

void no_finalize() {
    shmem_init();
    shmem_barrier_all();
}

void thread_still_waiting() {
    static long never;
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    std::thread([] { shmem_long_wait_until(&never, SHMEM_CMP_EQ, 1); }).detach();
    usleep(5'000);
}

void fence_orders_a_put_before_a_store() {
    static long data[64];
    static long flag;
    shmem_init();
    auto* next_flag = static_cast<long*>(shmem_ptr(&flag, next()));
    for (long round = 1; round <= 50; ++round) {
        for (long& word : data) shmem_long_p(&word, round, next());
        shmem_fence();
        __atomic_store_n(next_flag, round, __ATOMIC_RELEASE);
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        EXPECT(data[63] == round);
        shmem_barrier_all();
    }
    shmem_finalize();
}

void free_after_finalize() {
    shmem_init();
    freed_at_exit.block = shmem_malloc(100);
    shmem_finalize();
}

void small_alignments() {
    shmem_init();
    for (const std::size_t alignment : {1, 2, 4}) {
        void* block = shmem_align(alignment, 3);
        EXPECT(block && reinterpret_cast<std::uintptr_t>(block) % alignment == 0);
    }
    for (const std::size_t alignment : {0, 3, 24}) EXPECT(!shmem_align(alignment, 3));
    shmem_finalize();
}

void broadcast_in_place() {
    constexpr int count = 20'000;
    static long array[count];
    static long sync[SHMEM_BCAST_SYNC_SIZE];
    for (long& word : sync) word = SHMEM_SYNC_VALUE;
    shmem_init();
    for (const int used : {1, count}) {
        array[used - 1] = shmem_my_pe();
        shmem_barrier_all();
        shmem_long_broadcast(SHMEM_TEAM_WORLD, array, array, used, 1);
        EXPECT(array[used - 1] == 1);
        array[used - 1] = shmem_my_pe();
        shmem_barrier_all();
        shmem_broadcast64(array, array, used, 1, 0, 0, shmem_n_pes(), sync);
        EXPECT(array[used - 1] == 1);
    }
    shmem_finalize();
}

void context_of_an_unconfigured_team() {
    static int arrived;
    shmem_init();
    shmem_team_t team = SHMEM_TEAM_INVALID;
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), nullptr, 0, &team);
    EXPECT(shmem_team_create_ctx(team, 0, &context) == 0);
    shmem_ctx_int_p(context, &arrived, 1, next());
    shmem_int_wait_until(&arrived, SHMEM_CMP_EQ, 1);
    shmem_finalize();
}

void triplet_past_the_end() {
    shmem_init();
    shmem_team_t team = SHMEM_TEAM_WORLD;
    for (const int stride : {1, -1, 0, INT32_MAX, INT32_MIN}) {
        EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, stride, shmem_n_pes() + 1, nullptr, 0,
                                        &team) != 0);
        EXPECT(team == SHMEM_TEAM_INVALID);
    }
    static int source, dest = 7;
    EXPECT(shmem_team_sync(team) != 0);
    EXPECT(shmem_int_sum_reduce(team, &dest, &source, 1) != 0 && dest == 7);
    shmem_finalize();
}

void types_beyond_the_tables() {
    static unsigned counter = 5;
    static short flags[2] = {-1, 3};
    shmem_init();
    EXPECT(shmem_uint_fadd(&counter, 2, next()) == 5);
    EXPECT(shmem_cswap(&counter, 7U, 9U, next()) == 7);
    EXPECT(shmem_uint32_fetch(&counter, next()) == 9);
    EXPECT(shmem_short_wait_until_any(flags, 2, nullptr, SHMEM_CMP_GT, 0) == 1);
    EXPECT(shmem_test_all(flags, 2, nullptr, SHMEM_CMP_LT, short{4}) == 1);
    shmem_finalize();
}

void both_kinds_of_complex() {
    static std::complex<double> doubles[4] = {{1, 2}};
    static std::complex<float> floats[3] = {{0, 1}};
    static std::complex<float> work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
    static float _Complex built_in[2] = {3};
    static long sync[SHMEM_REDUCE_SYNC_SIZE];
    for (long& word : sync) word = SHMEM_SYNC_VALUE;
    shmem_init();
    EXPECT(shmem_n_pes() == 3);
    shmem_complexd_sum_reduce(SHMEM_TEAM_WORLD, &doubles[1], doubles, 1);
    shmem_prod_reduce(SHMEM_TEAM_WORLD, &doubles[2], doubles, 1);
    shmem_complexd_sum_inscan(SHMEM_TEAM_WORLD, &doubles[3], doubles, 1);
    shmem_complexf_prod_to_all(&floats[1], floats, 1, 0, 0, 3, work, sync);
    shmem_sum_exscan(SHMEM_TEAM_WORLD, &floats[2], floats, 1);
    shmem_complexf_sum_reduce(SHMEM_TEAM_WORLD, &built_in[1], built_in, 1);
    EXPECT(doubles[1] == std::complex<double>(3, 6));
    EXPECT(doubles[2] == std::complex<double>(-11, -2));
    EXPECT(doubles[3] == doubles[0] * (shmem_my_pe() + 1.0));
    EXPECT(floats[1] == std::complex<float>(0, -1));
    EXPECT(floats[2] == floats[0] * static_cast<float>(shmem_my_pe()));
    EXPECT(built_in[1] == 9);
    shmem_finalize();
}

}  // namespace

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        SCENARIO(only_start_pes),
        SCENARIO(start_pes_then_finalize),
        SCENARIO(start_pes_waits_at_exit),
        SCENARIO(no_finalize),
        SCENARIO(free_after_finalize),
        SCENARIO(small_alignments),
        SCENARIO(broadcast_in_place),
        SCENARIO(context_of_an_unconfigured_team),
        SCENARIO(triplet_past_the_end),
        SCENARIO(both_kinds_of_complex),
        SCENARIO(types_beyond_the_tables),
        SCENARIO(thread_still_waiting),
        SCENARIO(fence_orders_a_put_before_a_store),
    };
    RUN_NAMED(argv[argc - 1], scenarios);
    return 0;
}
