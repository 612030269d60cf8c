// Collectives that move data, over types, sizes, groups and memories.
#include <array>
#include <cmath>

#include "collective_trials.hpp"

using namespace conformance;

namespace {

using Trials = std::vector<CollectiveTrial>;

const Group& world() {
    static const Group group{SHMEM_TEAM_WORLD, 0, 1};
    return group;
}

// One of each kind, since the type matters little to how the data travels.
constexpr std::array samples = {
    "shmem_long_broadcast",  "shmem_long_collect",      "shmem_long_fcollect",
    "shmem_long_alltoall",   "shmem_long_alltoalls",    "shmem_double_sum_reduce",
    "shmem_long_max_reduce", "shmem_double_sum_inscan", "shmem_long_sum_exscan",
    "shmem_broadcast64",     "shmem_collect64",         "shmem_fcollect64",
    "shmem_alltoall64",      "shmem_alltoalls64",       "shmem_long_sum_to_all",
};

Trials samples_of(std::initializer_list<std::size_t> counts) {
    Trials trials;
    int turn = 0;
    for (const std::size_t count : counts) {
        for (const char* name : samples) {
            const Collective& routine = collective_named(name);
            ++turn;
            trials.push_back({&routine, count, turn, false, turn % 7 == 0});
            if (routine.op == Op::sum)
                trials.push_back({&routine, count, turn, true, turn % 2 == 0});
        }
    }
    return trials;
}

// Large counts are prime, so that no number of PEs divides them.
Trials a_few_sizes() { return samples_of({1, 67, 4099}); }

}  // namespace

CASE(collective, every_routine) {
    Trials trials;
    for (const Collective& routine : collectives()) {
        const auto turn = static_cast<int>(trials.size());
        // Enough elements to fill a vector register twice and leave a remainder.
        trials.push_back({&routine, 128 / routine.type->size + 3, turn});
    }
    run_trials(world(), Memory::heap, trials);
}

CASE(collective, sizes) {
    run_trials(world(), Memory::heap, samples_of({0, 1, 2, 6, 7, 8, 31, 128, 521, 2048, 8209}));
}

CASE(collective, over_a_mebibyte) { run_trials(world(), Memory::heap, samples_of({131'101})); }

CASE(collective, static_data) {
    run_trials(world(), Memory::static_data, samples_of({1, 5, 67, 1031, 20'011}));
}

CASE(collective, odd_numbers_of_bytes) {
    Trials trials;
    for (const std::size_t count : {1, 3, 47, 57, 1021, 70'001}) {
        for (const char* name : {"shmem_broadcastmem", "shmem_collectmem", "shmem_fcollectmem",
                                 "shmem_alltoallmem", "shmem_uchar_xor_reduce"}) {
            trials.push_back({&collective_named(name), count, static_cast<int>(count)});
        }
    }
    run_trials(world(), Memory::heap, trials);
}

CASE(collective, wide_types_in_long_arrays) {
    Trials trials;
    for (const char* name :
         {"shmem_complexd_prod_reduce", "shmem_complexf_sum_inscan", "shmem_longdouble_min_reduce",
          "shmem_float_sum_reduce", "shmem_short_prod_to_all", "shmem_complexd_sum_exscan"}) {
        for (const bool in_place : {false, true}) {
            trials.push_back({&collective_named(name), 5003, 0, in_place});
        }
    }
    run_trials(world(), Memory::heap, trials);
}

CASE(collective, every_root) {
    Trials trials;
    for (const std::size_t count : {1, 100, 9001}) {
        for (const char* name : {"shmem_long_broadcast", "shmem_broadcast32"}) {
            for (int root = 0; root < npes; ++root) {
                trials.push_back({&collective_named(name), count, root});
            }
        }
    }
    run_trials(world(), Memory::heap, trials);
}

// A broadcast's root, or a scan's first PE, need not wait for anyone, and can get far ahead.
CASE(collective, one_pe_runs_ahead) {
    Trials trials;
    for (const char* name : {"shmem_long_broadcast", "shmem_broadcast64", "shmem_int_sum_inscan"}) {
        trials.push_back({&collective_named(name), 1, npes - 1, false, true});
        trials.insert(trials.end(), 40, {&collective_named(name), 1, 0});
    }
    run_trials(world(), Memory::static_data, trials);
}

CASE(collective, reversed_team) {
    const Team team(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
    run_trials({team, npes - 1, -1}, Memory::heap, samples_of({1, 67, 4099, 40'009}));
}

CASE(collective, team_with_a_negative_stride) {
    const Team team(SHMEM_TEAM_WORLD, npes - 1, -2, (npes + 1) / 2);
    run_trials({team, npes - 1, -2}, Memory::static_data, a_few_sizes());
}

CASE(collective, all_but_the_first_pe) {
    const int start = npes > 1 ? 1 : 0;
    const Team team(SHMEM_TEAM_WORLD, start, 1, npes - start);
    run_trials({team, start, 1}, Memory::heap, a_few_sizes());
}

CASE(collective, rows_and_columns_at_once) {
    shmem_team_t row = SHMEM_TEAM_INVALID;
    shmem_team_t column = SHMEM_TEAM_INVALID;
    REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, 2, nullptr, 0, &row, nullptr, 0, &column) == 0);
    run_trials({row, me / 2 * 2, 1}, Memory::static_data, a_few_sizes());
    run_trials({column, me % 2, 2}, Memory::heap, a_few_sizes());
    shmem_team_destroy(row);
    shmem_team_destroy(column);
}

CASE(collective, shared_team) {
    const int first = shmem_team_translate_pe(SHMEM_TEAM_SHARED, 0, SHMEM_TEAM_WORLD);
    run_trials({SHMEM_TEAM_SHARED, first, 0}, Memory::heap, a_few_sizes());
}

CASE(collective, no_elements_and_null_pointers) {
    for (const char* name : samples) {
        const Collective& routine = collective_named(name);
        if (routine.on_active_set) continue;
        const Trying trying("%s", name);
        CollectiveArguments arguments{};
        arguments.team = SHMEM_TEAM_WORLD;
        arguments.dest_stride = arguments.source_stride = 1;
        CHECK_EQUAL(routine.call(arguments), 0);
    }
    run_trials(world(), Memory::static_data, samples_of({3}));
}

// The sums are inexact, so their bits depend on the order of the additions.
CASE(collective, floating_point_sums_repeat_exactly) {
    for (const std::size_t count : {1, 5, 300, 20'011}) {
        const Trying trying("%zu elements", count);
        const Symmetric<double> source(count);
        const Symmetric<double> sums(3 * count);
        for (std::size_t i = 0; i < count; ++i) {
            const std::uint64_t bits = mix(me, i);
            source[i] = std::ldexp(static_cast<double>(static_cast<std::int64_t>(bits)),
                                   static_cast<int>(bits % 8));
        }
        for (int run = 0; run < 3; ++run) {
            if (me == run * (npes - 1) / 2) sleep_microseconds(1000);
            shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &sums[run * count], source, count);
        }
        shmem_sync_all();
        std::vector<double> on_pe_0(count);
        shmem_double_get(on_pe_0.data(), sums, count, 0);
        for (int run = 0; run < 3; ++run) {
            CHECK_ARRAY(type_of<double>, &sums[run * count], on_pe_0.data(), count);
        }
    }
}
