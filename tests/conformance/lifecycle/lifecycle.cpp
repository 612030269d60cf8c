// Initialization and finalization. Each case starts the library itself.
#include <array>

#include "../harness/harness.hpp"

using namespace conformance;

namespace {

bool is_initialized() {
    int initialized = -1;
    shmem_query_initialized(&initialized);
    return initialized != 0;
}

void initialize() {
    shmem_init();
    learn_identity();
}

void check_working() {
    CHECK(is_initialized());
    static int in_static;
    in_static = 0;
    const Symmetric<int> in_heap(2);
    shmem_int_atomic_add(&in_static, me + 1, next_pe());
    shmem_int_p(&in_heap[0], me + 1, next_pe());
    shmem_barrier_all();
    CHECK_EQUAL(in_static, previous_pe() + 1);
    shmem_int_max_reduce(SHMEM_TEAM_WORLD, &in_heap[1], &in_heap[0], 1);
    CHECK_EQUAL(in_heap[1], npes);
}

}  // namespace

CASE(init, nested) {
    static int arrived;
    CHECK(!is_initialized());
    initialize();
    {
        const Symmetric<long> block;
        const Team team(SHMEM_TEAM_WORLD, 0, 1, npes);
        const Context context(team, 0);
        *block = 7;
        int provided = -1;
        int queried = -2;
        CHECK_EQUAL(shmem_init_thread(SHMEM_THREAD_SINGLE, &provided), 0);
        shmem_query_thread(&queried);
        CHECK_EQUAL(queried, provided);
        shmem_init();

        // An inner finalize is a barrier, and frees nothing.
        if (me == 0) sleep_microseconds(2000);
        shmem_int_p(&arrived, 1, next_pe());
        shmem_finalize();
        CHECK_EQUAL(arrived, 1);
        shmem_finalize();
        CHECK_EQUAL(shmem_ctx_long_g(context, block, next_pe()), 7);
        CHECK_EQUAL(shmem_team_sync(team), 0);
    }
    check_working();
    shmem_finalize();
    CHECK(!is_initialized());
}

// The last finalize completes what is pending, and destroys whatever the program has left.
CASE(init, again_after_leaving_things_behind) {
    static std::array<long, 2> arrived;
    for (long round = 1; round <= 2; ++round) {
        const int earlier_pe = me;
        CHECK_EQUAL(arrived[0], round - 1);
        initialize();
        CHECK(earlier_pe < 0 || me == earlier_pe);
        check_working();

        CHECK(shmem_malloc(40 << 20) != nullptr);
        const shmem_team_config_t config{.num_contexts = 1};
        shmem_team_t team = SHMEM_TEAM_INVALID;
        shmem_ctx_t context = SHMEM_CTX_INVALID;
        REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, &config,
                                         SHMEM_TEAM_NUM_CONTEXTS, &team) == 0);
        REQUIRE(shmem_ctx_create(0, &context) == 0);
        shmem_long_p(&arrived[0], round, next_pe());
        shmem_ctx_long_put_nbi(context, &arrived[1], &round, 1, next_pe());
        shmem_finalize();
        CHECK_EQUAL(arrived[0], round);
        CHECK_EQUAL(arrived[1], round);
    }
}

// The job must end with status 0, though the other PEs wait for something that never comes.
DEFINE_CASE(init, global_exit, true) {
    static int never_set;
    initialize();
    if (me == npes - 1) shmem_global_exit(0);
    if (me != npes - 1) shmem_int_wait_until(&never_set, SHMEM_CMP_NE, 0);
    give_up(HERE, "shmem_global_exit ends every PE");
}

// Comes last: the library stays initialized, and must finalize itself when main returns.
CASE(init, start_pes) {
    start_pes(0);
    start_pes(99);
    learn_identity();
    check_working();
}

int main(int argc, char** argv) {
    run(chosen_cases(argc, argv));
    return exit_status();
}
