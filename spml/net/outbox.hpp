// Packs records into packets from a bounded pool, and hands the packets to the link.
#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "spml/net/stream.hpp"

namespace isomer::spml::net {

class Outbox {
public:
    Outbox(int my_pe, int n_pes, std::uint8_t port);

    // The most record bytes that one packet holds. It is the same on every PE.
    std::size_t capacity() const { return capacity_; }
    // Data longer than this is attached, not copied.
    std::size_t copy_limit() const { return capacity_ / 2; }

    bool has_room(const Stream& stream, std::size_t size) const {
        return stream.open && stream.open->size + size <= sizeof(PacketHeader) + capacity_;
    }
    // The pool serves writers in turn. Replies overdraw it, as a handler cannot wait; their
    // requesters bound them.
    std::uint64_t take_turn() const { return packets_started_; }
    bool admits(std::uint64_t turn) const { return packets_recycled_ + packet_limit_ > turn; }

    // Space for a record, in a new packet if need be.
    std::byte* append(Stream& stream, std::size_t size) {
        if (!has_room(stream, size)) [[unlikely]] {
            start_packet(stream);
        }
        std::byte* record = stream.open->body.get() + stream.open->size;
        stream.open->size += size;
        stream.written += size;
        return record;
    }
    // Continues the last record with borrowed data. A packet takes one attachment.
    void attach(Stream& stream, Bytes data);
    // Whether any data that was attached before `position` is still in use.
    bool borrows(const Stream& stream, std::uint64_t position) const;

    // Closes the open packet, or makes an empty one to carry an acknowledgement.
    void seal(Stream& stream, bool answer_now = false);
    // Seals every open packet, and ends every burst.
    void seal_all();
    // Seals a record that has no contents, and asks for its acknowledgement.
    void send_bare(Stream& stream, RecordKind kind, Location location = {});
    // Has `position` acknowledged at once, unless that is in hand.
    void request_answer(Stream& stream, std::uint64_t position);

    bool has_sealed() const { return !sealed_.empty(); }
    void transmit(FunctionRef<Endpoint&(Stream&)> endpoint_of, std::string_view my_address);
    // Takes back the packets that the link has finished with.
    void reclaim();
    bool idle() const { return packets_recycled_ == packets_started_; }

private:
    void start_packet(Stream& stream);
    void recycle(std::unique_ptr<Packet> packet);

    int my_pe_;
    std::uint8_t port_;
    std::size_t capacity_;
    std::size_t packet_limit_;
    std::uint64_t packets_started_ = 0;
    std::uint64_t packets_recycled_ = 0;
    std::vector<Stream*> active_;
    std::vector<std::unique_ptr<Packet>> spare_;
    std::vector<std::unique_ptr<Packet>> sealed_;
    std::vector<std::unique_ptr<Packet>> in_flight_;
};

}  // namespace isomer::spml::net
