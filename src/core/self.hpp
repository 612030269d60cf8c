#pragma once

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
    Board& board;
};

}  // namespace isomer::core
