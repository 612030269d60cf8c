#pragma once

#include <span>

#include "core/board.hpp"
#include "memheap/segment_table.hpp"
#include "spml/route.hpp"

namespace isomer::core {

// What every operation needs: who we are, our memory, and the ways to the other PEs.
struct Self {
    int my_pe;
    int n_pes;
    const memheap::SegmentTable& segments;
    spml::Paths paths;
    // PEs with the same number here reach each other's heap and control segment by loads and
    // stores. These islands are the hosts, unless the shortcut is off.
    std::span<const int> island_of;
    // Every atomic on this many leading segments is a CPU atomic, on every PE.
    unsigned segments_with_cpu_atomics;
    Board& board;
};

}  // namespace isomer::core
