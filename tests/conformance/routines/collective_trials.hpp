// Runs collectives back to back and compares each result with a sequential model.
#pragma once

#include "collective_routines.hpp"

namespace conformance {

// World PEs start, start + stride, and so on. PEs may hold different, disjoint groups.
struct Group {
    shmem_team_t team;  // SHMEM_TEAM_INVALID on a PE that sits out.
    int start;
    int stride;  // Active-set routines are tried where it is a positive power of two.
};

struct CollectiveTrial {
    const Collective* routine;
    std::size_t count;
    int root = 0;  // Taken modulo the group's size.
    bool in_place = false;
    bool with_straggler = false;
};

enum class Memory { heap, static_data };

// Collective over all PEs, with the same trials on each.
void run_trials(const Group& group, Memory memory, std::span<const CollectiveTrial> trials);

}  // namespace conformance
