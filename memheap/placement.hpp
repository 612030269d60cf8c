#pragma once

#include "memheap/segment.hpp"

namespace isomer::memheap {

// Asks for this PE's pages to come from its own NUMA node, even those that a peer touches first.
// Does nothing if the PE may run on several nodes, or the user has chosen a memory policy.
void prefer_local_node(const Segment& segment);

}  // namespace isomer::memheap
