// Who is in a team, and under which number.
#include <algorithm>
#include <array>
#include <numeric>

#include "../harness/values.hpp"

using namespace conformance;

namespace {

using Members = std::vector<int>;  // World numbers, in the team's order.

Members everyone() {
    Members members(npes);
    std::iota(members.begin(), members.end(), 0);
    return members;
}

Members picked(const Members& parent, int start, int stride, int size) {
    Members members;
    members.reserve(size);
    for (int i = 0; i < size; ++i) members.push_back(parent.at(start + i * stride));
    return members;
}

int rank_in(const Members& members, int pe) {
    const auto found = std::find(members.begin(), members.end(), pe);
    return found == members.end() ? -1 : static_cast<int>(found - members.begin());
}

int size_of(const Members& members) { return static_cast<int>(members.size()); }

void check_team(shmem_team_t team, const Members& members) {
    CHECK_EQUAL(shmem_team_my_pe(team), rank_in(members, me));
    if (rank_in(members, me) < 0) {
        CHECK(team == SHMEM_TEAM_INVALID);
        CHECK_EQUAL(shmem_team_n_pes(team), -1);
        return;
    }
    REQUIRE(shmem_team_n_pes(team) == size_of(members));
    for (int rank = 0; rank < size_of(members); ++rank) {
        CHECK_EQUAL(shmem_team_translate_pe(team, rank, SHMEM_TEAM_WORLD), members[rank]);
    }
    for (int pe = 0; pe < npes; ++pe) {
        CHECK_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, team), rank_in(members, pe));
    }

    // The members must agree, too. The sync says that nobody still reads the last total.
    static long weighted, total;
    long expected = 0;
    for (int rank = 0; rank < size_of(members); ++rank) expected += (rank + 1L) * members[rank];
    weighted = (shmem_team_my_pe(team) + 1L) * me;
    CHECK_EQUAL(shmem_team_sync(team), 0);
    CHECK_EQUAL(shmem_long_sum_reduce(team, &total, &weighted, 1), 0);
    CHECK_EQUAL(total, expected);
}

void check_grid(shmem_team_t parent, const Members& members, int xrange) {
    const Trying trying("xrange %d", xrange);
    const int width = std::min(xrange, size_of(members));
    const int rank = rank_in(members, me);
    Members row;
    Members column;
    for (int other = 0; other < size_of(members); ++other) {
        if (other / width == rank / width) row.push_back(members[other]);
        if (other % width == rank % width) column.push_back(members[other]);
    }
    shmem_team_t x_team = SHMEM_TEAM_INVALID;
    shmem_team_t y_team = SHMEM_TEAM_INVALID;
    REQUIRE(shmem_team_split_2d(parent, xrange, nullptr, 0, &x_team, nullptr, 0, &y_team) == 0);
    check_team(x_team, row);
    check_team(y_team, column);
    for (int x = 0; x < size_of(row); ++x) {
        CHECK_EQUAL(shmem_team_translate_pe(x_team, x, y_team), row[x] == me ? rank / width : -1);
    }
    shmem_team_destroy(x_team);
    shmem_team_destroy(y_team);
}

void split_at_random(shmem_team_t parent, const Members& members, Random random, int depth) {
    const int parent_size = size_of(members);
    const int stride = (1 + random.below(2)) * (random.below(2) == 0 ? 1 : -1);
    const int margin = random.below(std::min(2, parent_size));
    const int start = stride > 0 ? margin : parent_size - 1 - margin;
    const int size = (parent_size - 1 - margin) / std::abs(stride) + 1;
    const Trying trying("split (%d, %d, %d)", start, stride, size);
    const Team team(parent, start, stride, size);
    const Members chosen = picked(members, start, stride, size);
    check_team(team, chosen);
    if (team.has_me() && depth > 1) split_at_random(team, chosen, random, depth - 1);
}

int contexts_of(shmem_team_t team) {
    shmem_team_config_t config{.num_contexts = -1};
    CHECK_EQUAL(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
    return config.num_contexts;
}

}  // namespace

CASE(team, world) { check_team(SHMEM_TEAM_WORLD, everyone()); }

CASE(team, shared_is_whoever_pointers_reach) {
    const Symmetric<int> number;
    *number = 100 + me;
    shmem_sync_all();
    Members members;
    for (int rank = 0; rank < shmem_team_n_pes(SHMEM_TEAM_SHARED); ++rank) {
        members.push_back(shmem_team_translate_pe(SHMEM_TEAM_SHARED, rank, SHMEM_TEAM_WORLD));
        const auto* theirs = static_cast<int*>(shmem_team_ptr(SHMEM_TEAM_SHARED, number, rank));
        REQUIRE(theirs != nullptr);
        CHECK_EQUAL(*theirs, 100 + members.back());
    }
    for (int pe = 0; pe < npes; ++pe) {
        CHECK_EQUAL(shmem_ptr(number, pe) != nullptr, rank_in(members, pe) >= 0);
    }
    check_team(SHMEM_TEAM_SHARED, members);
    split_at_random(SHMEM_TEAM_SHARED, members, Random(0), 2);
    check_grid(SHMEM_TEAM_SHARED, members, 2);
}

CASE(team, strided_splits) {
    const int last = npes - 1;
    const std::array<std::array<int, 3>, 9> triplets = {{{0, 1, npes},
                                                         {last, -1, npes},
                                                         {0, 2, last / 2 + 1},
                                                         {last, -3, last / 3 + 1},
                                                         {npes / 2, 1, npes - npes / 2},
                                                         {last, 0, 1},
                                                         {0, 1000, 1},
                                                         {0, -1000, 1},
                                                         {0, last, std::min(npes, 2)}}};
    for (const auto& [start, stride, size] : triplets) {
        const Trying trying("split (%d, %d, %d)", start, stride, size);
        check_team(Team(SHMEM_TEAM_WORLD, start, stride, size),
                   picked(everyone(), start, stride, size));
    }
}

// With five PEs, {0, 2, 4} split by (0, 2, 2) is {0, 4}.
CASE(team, strides_multiply) {
    const Team evens(SHMEM_TEAM_WORLD, 0, 2, (npes + 1) / 2);
    if (!evens.has_me()) return;
    const int size = (npes + 3) / 4;
    check_team(Team(evens, 0, 2, size), picked(everyone(), 0, 4, size));
}

CASE(team, random_nested_splits) {
    for (int round = 0; round < 8; ++round) {
        split_at_random(SHMEM_TEAM_WORLD, everyone(), Random(round), 3);
    }
}

CASE(team, grids) {
    for (const int xrange : {1, 2, 3, npes, npes + 1, INT32_MAX}) {
        check_grid(SHMEM_TEAM_WORLD, everyone(), xrange);
    }
    const Team reversed(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
    check_grid(reversed, picked(everyone(), npes - 1, -1, npes), 2);
}

CASE(team, outlives_its_parent) {
    shmem_team_t child = SHMEM_TEAM_INVALID;
    {
        const Team parent(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
        REQUIRE(shmem_team_split_strided(parent, npes - 1, -1, npes, nullptr, 0, &child) == 0);
    }
    check_team(child, everyone());
    shmem_team_destroy(child);
}

CASE(team, pointers_use_its_numbering) {
    const Symmetric<int> number;
    const Team reversed(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
    for (int rank = 0; rank < npes; ++rank) {
        CHECK(shmem_team_ptr(reversed, number, rank) == shmem_ptr(number, npes - 1 - rank));
    }
}

CASE(team, configuration) {
    const shmem_team_config_t three{.num_contexts = 3};
    shmem_team_t asked = SHMEM_TEAM_INVALID;
    shmem_team_t masked = SHMEM_TEAM_INVALID;
    REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, &three, SHMEM_TEAM_NUM_CONTEXTS, &asked,
                                &three, 0, &masked) == 0);
    CHECK_EQUAL(contexts_of(asked), 3);
    CHECK_EQUAL(contexts_of(masked), 0);
    CHECK_EQUAL(contexts_of(Team(SHMEM_TEAM_WORLD, 0, 1, npes)), 2);

    shmem_team_config_t untouched{.num_contexts = -1};
    CHECK_EQUAL(shmem_team_get_config(asked, 0, &untouched), 0);
    CHECK_EQUAL(shmem_team_get_config(asked, 0, nullptr), 0);
    CHECK(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &untouched) != 0);
    CHECK_EQUAL(untouched.num_contexts, -1);
    shmem_team_destroy(asked);
    shmem_team_destroy(masked);
}

CASE(team, invalid_parents_and_triplets) {
    shmem_team_t first = SHMEM_TEAM_WORLD;
    shmem_team_t second = SHMEM_TEAM_WORLD;
    CHECK(shmem_team_split_2d(SHMEM_TEAM_INVALID, 1, nullptr, 0, &first, nullptr, 0, &second) != 0);
    CHECK(first == SHMEM_TEAM_INVALID && second == SHMEM_TEAM_INVALID);
    CHECK_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD), -1);
    CHECK_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, SHMEM_TEAM_INVALID), -1);
    CHECK_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_WORLD, npes, SHMEM_TEAM_WORLD), -1);
    CHECK_EQUAL(shmem_team_translate_pe(SHMEM_TEAM_WORLD, -1, SHMEM_TEAM_WORLD), -1);

    const auto refused = [](shmem_team_t parent, int start, int size) {
        shmem_team_t team = SHMEM_TEAM_WORLD;
        return shmem_team_split_strided(parent, start, 1, size, nullptr, 0, &team) != 0 &&
               team == SHMEM_TEAM_INVALID;
    };
    CHECK(refused(SHMEM_TEAM_INVALID, 0, 1));
    CHECK(refused(SHMEM_TEAM_WORLD, npes, 1));
    CHECK(refused(SHMEM_TEAM_WORLD, -1, 1));
    CHECK(refused(SHMEM_TEAM_WORLD, 0, 0));
}

// PEs belong to different numbers of teams, and old teams' resources go to new ones.
CASE(team, many_come_and_go) {
    struct Live {
        shmem_team_t handle = SHMEM_TEAM_INVALID;
        Members members;
    };
    std::array<Live, 12> teams;
    Random random(0);
    for (int step = 0; step < 40; ++step) {
        const Trying trying("step %d", step);
        Live& team = teams.at(random.below(teams.size()));
        check_team(team.handle, team.members);
        shmem_team_destroy(team.handle);
        const int start = random.below(npes);
        const int size = 1 + random.below(npes - start);
        REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, start, 1, size, nullptr, 0,
                                         &team.handle) == 0);
        team.members = picked(everyone(), start, 1, size);
    }
    for (const Live& team : teams) {
        check_team(team.handle, team.members);
        shmem_team_destroy(team.handle);
    }
}
