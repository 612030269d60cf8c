// Packs records into packets from a bounded pool, and hands the packets to the link.
#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "spml/net/stream.hpp"

namespace isomer::spml::net {

class Outbox {
public:
    Outbox(int my_pe, std::uint8_t port) : my_pe_(my_pe), port_(port) {}

    bool has_room(const Stream& stream, std::size_t size) const {
        return stream.open && stream.open->size + size <= stream.open->capacity;
    }
    // The pool serves writers in turn. Replies overdraw it, as a handler cannot wait; their
    // requesters bound them.
    std::uint64_t take_turn() const { return bytes_started_; }
    bool admits(std::uint64_t turn) const { return bytes_recycled_ + pool_size > turn; }

    // Space for a record, in a new packet if need be.
    std::byte* append(Stream& stream, std::size_t size) {
        if (!has_room(stream, size)) [[unlikely]] {
            start_packet(stream, size);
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
    bool idle() const { return bytes_recycled_ == bytes_started_; }

private:
    static constexpr std::size_t pool_size = 8 * MiB;

    void start_packet(Stream& stream, std::size_t record_size);
    void open(Stream& stream, std::size_t least_body, std::size_t most_body);
    void recycle(std::unique_ptr<Packet> packet);

    int my_pe_;
    std::uint8_t port_;
    std::size_t peers_in_use_ = 1;     // The most that were active at once, lately.
    std::uint64_t bytes_started_ = 0;  // These two add up packets' capacities.
    std::uint64_t bytes_recycled_ = 0;
    std::size_t spare_bytes_ = 0;
    std::vector<Stream*> active_;
    std::vector<std::unique_ptr<Packet>> spare_;
    std::vector<std::unique_ptr<Packet>> sealed_;
    std::vector<std::unique_ptr<Packet>> in_flight_;
};

}  // namespace isomer::spml::net
