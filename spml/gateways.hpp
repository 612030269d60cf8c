// In a large job, a buffer for each peer would be too small or too many. So what this PE has for
// another host gathers in one buffer, and goes to one PE there: its gateway, which maps the rest.
#pragma once

#include <algorithm>
#include <vector>

#include "memheap/segment_table.hpp"

namespace isomer::spml {

class Gateways {
public:
    static constexpr int most_on_a_host = 256;

    // A host's PEs use different gateways, so that the work is shared.
    explicit Gateways(const memheap::SegmentTable& segments) : gateways_(segments.n_pes()) {
        const memheap::Segment& heap = segments.heap();
        std::vector<int> ranks(gateways_.size());
        std::vector<int> sizes(gateways_.size());
        for (int pe = 0; pe < segments.n_pes(); ++pe) ranks[pe] = sizes[heap.island_of(pe)]++;
        for (int pe = 0; pe < segments.n_pes(); ++pe) {
            const int island = heap.island_of(pe);
            if (ranks[pe] == ranks[segments.my_pe()] % std::min(sizes[island], most_on_a_host))
                gateways_[island] = pe;
        }
        for (int pe = 0; pe < segments.n_pes(); ++pe) gateways_[pe] = gateways_[heap.island_of(pe)];
    }

    int of(int pe) const { return gateways_[pe]; }

private:
    std::vector<int> gateways_;
};

}  // namespace isomer::spml
