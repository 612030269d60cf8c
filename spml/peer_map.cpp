#include "spml/peer_map.hpp"

#include <algorithm>

namespace isomer::spml {

using memheap::MemoryKind;

PeerMap::PeerMap(const memheap::SegmentTable& segments, int n_pes)
    : segments_(&segments), n_pes_(n_pes), bases_(segments.segment_count() * n_pes_) {
    for (unsigned index = 0; index < segments.segment_count(); ++index) {
        const memheap::Segment segment = segments.segment(index);
        if (segment.kind == MemoryKind::constant) {
            std::fill_n(&bases_[index * n_pes_], n_pes_, segment.start);
        }
    }
}

void PeerMap::add_self(int pe) {
    for (unsigned index = 0; index < segments_->segment_count(); ++index) {
        bases_[index * n_pes_ + pe] = segments_->segment(index).start;
    }
}

void PeerMap::add_peer(int pe, std::byte* file, bool with_variables) {
    const unsigned count =
        with_variables ? segments_->segment_count() : memheap::first_static_segment;
    for (unsigned index = 0; index < count; ++index) {
        const memheap::Segment segment = segments_->segment(index);
        if (segment.kind == MemoryKind::host)
            bases_[index * n_pes_ + pe] = file + segment.file_offset;
    }
}

}  // namespace isomer::spml
