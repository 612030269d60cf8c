// Puts arriving packets back in order, applies their records to this PE's memory, and answers.
// Every location and length is checked first.
#pragma once

#include <functional>
#include <vector>

#include "memheap/segment_table.hpp"
#include "spml/gpu/errands.hpp"
#include "spml/net/outbox.hpp"

namespace isomer::spml::net {

class Inbox {
public:
    using KeyAt = std::function<std::string(Location)>;

    Inbox(const memheap::SegmentTable& segments, Outbox& outbox, KeyAt key_at,
          void (*flush_streams)())
        : segments_(segments),
          outbox_(outbox),
          key_at_(std::move(key_at)),
          flush_streams_(flush_streams) {}

    // `message` is a whole packet from `stream`'s peer. Throws Error if it is malformed.
    void accept(PacketStream& stream, Bytes message);
    // Acknowledgements usually travel with other traffic. This sends those that have had none.
    enum class Owed { all, overdue };
    void acknowledge(Owed which);
    bool owes() const { return !owed_.empty(); }

private:
    void apply_packet(PacketStream& stream, Bytes message);
    void apply_record(PacketStream& stream, Reader& packet);
    void apply_atomic(PacketStream& stream, const Record& record, Reader& packet);
    void apply_run(PacketStream& stream, const Record& record, Reader& packet);
    void find_places(const Record& record, const Run& run, Reader& packet,
                     std::span<std::byte*> places) const;
    void answer_get(PacketStream& stream, const Record& record);
    void answer_key_request(PacketStream& stream, Location location);
    void deliver_reply(PacketStream& stream, Bytes data);
    void copy(Buffer dest, Buffer source, const Strided& shape, const Record& record);
    std::byte* start_reply(PacketStream& stream, std::size_t size, std::size_t copied);
    Buffer memory_at(Location location, std::size_t size, memheap::Use use) const;
    Buffer strided_memory_at(const Record& record, const Stride& stride, memheap::Use use) const;

    const memheap::SegmentTable& segments_;
    Outbox& outbox_;
    KeyAt key_at_;
    void (*flush_streams_)();
    std::vector<PacketStream*> owed_;
    gpu::Errands errands_;  // A packet's records for a GPU's memory are under way together.
    bool replied_ = false;
};

}  // namespace isomer::spml::net
