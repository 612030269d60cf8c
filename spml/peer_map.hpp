// Where each PE's segments are mapped in this process. Null means "use the transport".
#pragma once

#include <cstddef>
#include <vector>

#include "memheap/segment_table.hpp"
#include "spml/operation.hpp"

namespace isomer::spml {

class PeerMap {
public:
    // Starts with only the constants, which every PE reads from its own executable.
    PeerMap(const memheap::SegmentTable& segments, int n_pes);

    void add_self(int pe);
    // `file` is where the PE's backing file is mapped, which holds its variables if it shared them.
    void add_peer(int pe, std::byte* file, bool with_variables);

    std::byte* address_of(Target target) const {
        std::byte* base = bases(target.location.segment())[target.pe];
        return base != nullptr ? base + target.location.offset() : nullptr;
    }
    std::byte* const* bases(unsigned segment) const { return &bases_[segment * n_pes_]; }
    bool reaches_heap_of(int pe) const { return bases(memheap::heap_segment)[pe] != nullptr; }

private:
    const memheap::SegmentTable* segments_;
    std::size_t n_pes_;
    std::vector<std::byte*> bases_;
};

}  // namespace isomer::spml
