// Packs records into packets from a bounded pool, and hands the packets to the link.
#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "spml/net/packet_stream.hpp"

namespace isomer::spml::net {

class Outbox {
public:
    Outbox(int my_pe, std::uint8_t port, std::uint64_t secret = 0)
        : my_pe_(my_pe), port_(port), secret_(secret) {}

    bool has_room(const PacketStream& stream, std::size_t size) const {
        return stream.open && stream.open->size + size <= stream.open->capacity;
    }
    // A writer notes the pool's position, and waits until there is space at that position, so later
    // writers cannot starve it. Replies may overdraw the pool, as the inbox cannot wait. Their
    // requesters' windows bound them.
    std::uint64_t pool_position() const { return bytes_started_; }
    bool has_pool_space(std::uint64_t position) const {
        return bytes_recycled_ + pool_size > position;
    }

    // What is left of the open packet, which is a new one if that would be less than `size`.
    std::size_t room_for(PacketStream& stream, std::size_t size) {
        if (!has_room(stream, size)) [[unlikely]] {
            start_packet(stream, size);
        }
        return stream.open->capacity - stream.open->size;
    }
    // Space for a record.
    std::byte* append(PacketStream& stream, std::size_t size) {
        room_for(stream, size);
        std::byte* record = stream.open->body.get() + stream.open->size;
        stream.open->size += size;
        stream.written += size;
        return record;
    }
    // Continues the last record with borrowed data. A packet takes one attachment.
    void attach(PacketStream& stream, Bytes data);
    // Whether any data that was attached before `position` is still in use.
    bool borrows(const PacketStream& stream, std::uint64_t position) const;

    // Closes the open packet, or makes an empty one to carry an acknowledgement.
    void seal(PacketStream& stream, bool answer_now = false);
    // Seals every open packet. The next writes count as the first after a pause.
    void seal_all();
    // Seals a record that has no contents, and asks for its acknowledgement.
    void send_bare(PacketStream& stream, RecordKind kind, Location location = {});
    // Asks the peer to acknowledge `position` at once, unless it has been asked already.
    void request_answer(PacketStream& stream, std::uint64_t position);

    std::size_t peers_since_pause() const { return active_.size(); }
    bool has_sealed() const { return !sealed_.empty(); }
    void transmit(FunctionRef<Endpoint&(PacketStream&)> endpoint_of, std::string_view my_address);
    // Takes back the packets that the link has finished with.
    void reclaim();
    bool idle() const { return bytes_recycled_ == bytes_started_; }

private:
    static constexpr std::size_t pool_size = 16 * MiB;

    void start_packet(PacketStream& stream, std::size_t record_size);
    void open(PacketStream& stream, std::size_t least_body, std::size_t most_body);
    void recycle(std::unique_ptr<Packet> packet);

    int my_pe_;
    std::uint8_t port_;
    std::uint64_t secret_;
    std::size_t peers_in_use_ = 1;     // The most that were active at once, lately.
    std::uint64_t bytes_started_ = 0;  // These two add up packets' capacities.
    std::uint64_t bytes_recycled_ = 0;
    std::size_t spare_bytes_ = 0;
    std::vector<PacketStream*> active_;
    std::vector<std::unique_ptr<Packet>> spare_;
    std::vector<std::unique_ptr<Packet>> sealed_;
    std::vector<std::unique_ptr<Packet>> in_flight_;
};

}  // namespace isomer::spml::net
