// A lane gathers a channel's small operations of one sort, for one PE or for one host. They become
// a run in its stream when the lane is drained.
//
// The thread that made the channel appends with no lock (<isomer/inline.h>). All else needs the
// port's, and so the other threads share a second buffer. Any thread may drain a lane or close it,
// but the maker may then be halfway through an entry. So only the maker empties its buffer or gives
// it up, and until then every flush looks at that again.
#pragma once

#include <map>

#include "spml/net/packet_streams.hpp"
#include "spml/net/small_operation.hpp"

namespace isomer::spml::net {

// A stream to the target itself, or to its gateway.
struct Way {
    PacketStream* stream;
    bool names_pes;
};

class Lanes final : public isomer_lanes {
public:
    Lanes(PacketStreams& streams, Marks<PacketStream>& marks, const memheap::SegmentTable& segments)
        : isomer_lanes{}, streams_(streams), marks_(marks), segments_(segments) {}

    // False, having appended nothing, unless a lane is open for it.
    bool append(Target target, const SmallOperation& operation);
    void open(Way way, Target target, const SmallOperation& first);
    // Writes a run of one, with no lane.
    void write_alone(Way way, Target target, const SmallOperation& operation);

    // Whatever is next written to its stream follows all that the channel has for `pe`.
    void drain_for(int pe) {
        if (Lane* lane = lane_of(pe)) drain(*lane);
    }
    // Drains and closes every lane.
    void flush() { flush(is_maker()); }
    // The same, when no other thread is using the channel.
    void give_up() { flush(true); }

    // For a PE whose way changes.
    void detach(int pe) {
        if (lane_of(pe) != nullptr) __atomic_store_n(&lanes_by_pe_[pe], nullptr, __ATOMIC_RELAXED);
    }
    // Drains the way's lane. If the maker may still append to that, gives the position in the
    // stream that its entries have reached.
    std::optional<std::uint64_t> makers_position(Way way);

private:
    using Entries = std::array<isomer_entry, longest_run>;

    struct Buffer : isomer_lane {
        Record common;                     // To its entries.
        std::unique_ptr<Entries> entries;  // Null unless it is in use.
        const isomer_entry* drained;
        std::uint64_t position;  // In the stream, after those.
    };
    // It is the maker's buffer. What the other holds is never later than what this does.
    struct Lane : Buffer {
        Buffer others;
        Way way;
    };

    bool is_maker() const { return isomer_thread() == maker_; }
    Lane* lane_of(int pe) {
        return lanes_by_pe_.empty() ? nullptr : static_cast<Lane*>(lanes_by_pe_[pe]);
    }
    void flush(bool gives_up);
    void drain(Lane& lane);
    std::size_t write_run(Way way, Record common, std::span<const isomer_entry> entries);

    PacketStreams& streams_;
    Marks<PacketStream>& marks_;
    const memheap::SegmentTable& segments_;
    const void* maker_ = isomer_thread();
    std::map<std::pair<int, bool>, Lane> lanes_;  // By their ways' PEs and kinds.
    std::vector<isomer_lane*> lanes_by_pe_;       // Empty until the first is opened.
    std::vector<Lane*> in_use_;
    std::vector<std::unique_ptr<Entries>> spare_;
};

}  // namespace isomer::spml::net
