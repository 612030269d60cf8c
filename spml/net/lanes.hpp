// A lane gathers a channel's small operations of one sort, for one PE or for one host. They become
// a run in its stream when the lane is drained.
//
// One thread at a time is the writer, which appends with no lock (<isomer/inline.h>). All else
// needs the port's. Any thread may drain a lane or close it, but the writer may then be halfway
// through an entry. So only the writer empties one or gives it up, and until then every flush looks
// again.
#pragma once

#include <map>

#include "spml/net/packet_streams.hpp"
#include "spml/net/small_operation.hpp"

namespace isomer::spml::net {

// A stream to the target itself, or to its gateway.
struct Way {
    PacketStream* stream;
    bool names_pes;

    auto operator<=>(const Way&) const = default;
};

class Lanes final : public isomer_lanes {
public:
    Lanes(PacketStreams& streams, Marks<PacketStream>& marks, const memheap::SegmentTable& segments)
        : isomer_lanes{}, streams_(streams), marks_(marks), segments_(segments) {}

    bool has_writer() const { return __atomic_load_n(&writer, __ATOMIC_RELAXED) != nullptr; }
    bool may_open() const { return !has_writer() || is_writer(); }

    // False, having done nothing, unless this thread has a lane open for it.
    bool append(Target target, const SmallOperation& operation) const {
        return isomer_append(this, target.pe, segments_.address_of(target.location),
                             operation.sort(), operation.data, operation.dest) != 0;
    }
    // Makes this thread the writer, and appends.
    void open(Way way, Target target, const SmallOperation& first);
    // Writes a run of one, with no lane.
    void write_alone(Way way, Target target, const SmallOperation& operation);

    // Whatever is next written to its stream follows all that the channel has for `pe`.
    void drain_for(int pe) {
        if (has_writer() && lanes_by_pe_[pe] != nullptr) drain(lane_of(pe));
    }
    // For a PE whose way changes.
    void detach(int pe) {
        if (!lanes_by_pe_.empty()) __atomic_store_n(&lanes_by_pe_[pe], nullptr, __ATOMIC_RELAXED);
    }
    // Drains and closes every lane. The writer also gives them up.
    void flush();
    // The same, when no other thread is using the channel.
    void give_up();

private:
    using Entries = std::array<isomer_entry, longest_run>;

    struct Lane : isomer_lane {
        Way way;
        Record common;                     // To its entries.
        std::unique_ptr<Entries> entries;  // Null unless it is in use.
        const isomer_entry* drained;
    };

    bool is_writer() const { return __atomic_load_n(&writer, __ATOMIC_RELAXED) == isomer_thread(); }
    Lane& lane_of(int pe) { return *static_cast<Lane*>(lanes_by_pe_[pe]); }
    void drain(Lane& lane);
    std::size_t write_run(Way way, Record common, std::span<const isomer_entry> entries);

    PacketStreams& streams_;
    Marks<PacketStream>& marks_;
    const memheap::SegmentTable& segments_;
    std::map<Way, Lane> lanes_;
    std::vector<isomer_lane*> lanes_by_pe_;  // Empty until there has been a writer.
    std::vector<Lane*> in_use_;
    std::vector<std::unique_ptr<Entries>> spare_;
};

}  // namespace isomer::spml::net
