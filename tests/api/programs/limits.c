#include <shmem.h>

#include "scenario.h"

enum { team_limit = 2048, predefined_teams = 2 };
static shmem_team_t teams[team_limit];

static int split(int start, int size, shmem_team_t* team) {
    return shmem_team_split_strided(SHMEM_TEAM_WORLD, start, 1, size, NULL, 0, team);
}

static void expect_usable(shmem_team_t team) {
    static int one = 1, sum;
    shmem_team_sync(team);
    shmem_int_sum_reduce(team, &sum, &one, 1);
    EXPECT(sum == shmem_team_n_pes(team));
}

static void too_many_teams(void) {
    const int npes = shmem_n_pes();
    int live = 0;
    while (live < team_limit && split(0, npes, &teams[live]) == 0) ++live;
    EXPECT(team_limit - predefined_teams <= live);
    shmem_team_t row = SHMEM_TEAM_WORLD, column = SHMEM_TEAM_WORLD;
    EXPECT(split(0, npes, &row) != 0 && row == SHMEM_TEAM_INVALID);
    for (int i = 0; i < live; i += 31) expect_usable(teams[i]);

    // With room for one team, a split into two fails and leaves that room free.
    shmem_team_destroy(teams[live / 2]);
    EXPECT(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0, &column) != 0);
    EXPECT(row == SHMEM_TEAM_INVALID && column == SHMEM_TEAM_INVALID);

    // When only the last PE is full, the others must fail with it.
    shmem_team_t last_alone;
    EXPECT(split(npes - 1, 1, &last_alone) == 0);
    EXPECT(split(0, npes, &row) != 0 && row == SHMEM_TEAM_INVALID);
    EXPECT(split(npes - 1, 1, &row) != 0 && row == SHMEM_TEAM_INVALID);
    shmem_team_destroy(last_alone);
    EXPECT(split(0, npes, &row) == 0);
    expect_usable(row);
}

static void teams_and_contexts_leak_nothing(void) {
    const shmem_team_config_t config = {.num_contexts = 1};
    static int counter;
    size_t settled = 0;
    for (int round = 0; round < 2 * team_limit; ++round) {
        if (round == 100) settled = peak_memory();
        shmem_team_t team;
        shmem_ctx_t context;
        EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), &config,
                                        SHMEM_TEAM_NUM_CONTEXTS, &team) == 0);
        EXPECT(shmem_team_create_ctx(team, 0, &context) == 0);
        shmem_ctx_int_atomic_inc(context, &counter, 0);
        // Destroying the team destroys the contexts that are left.
        if (round % 2 == 0) shmem_ctx_destroy(context);
        shmem_team_destroy(team);
    }
    shmem_barrier_all();
    EXPECT(shmem_int_g(&counter, 0) == 2 * team_limit * shmem_n_pes());
    EXPECT(peak_memory() - settled < 2 * MEBIBYTE);
}

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {
        SCENARIO(too_many_teams),
        SCENARIO(teams_and_contexts_leak_nothing),
    };
    shmem_init();
    RUN_NAMED(argv[argc - 1], scenarios);
    shmem_finalize();
    return 0;
}
