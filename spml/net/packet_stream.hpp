// One port's conversation with one port of another PE.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "spml/net/marks.hpp"
#include "spml/net/wire.hpp"

namespace isomer::spml::net {

struct PacketStream;

struct Packet {
    explicit Packet(std::size_t its_capacity)
        : capacity(its_capacity), body(std::make_unique_for_overwrite<std::byte[]>(capacity)) {}

    const std::size_t capacity;
    std::unique_ptr<std::byte[]> body;  // The header, then records.
    std::size_t size = 0;
    Bytes attachment;  // Borrowed bulk data, which belongs at `attached_at` in the body.
    std::size_t attached_at = 0;
    std::vector<std::byte> staged;        // The attachment's copy, if it is in GPU memory.
    std::vector<std::byte> with_address;  // A first packet's body, with the sender's address in it.
    PacketHeader header{};
    MessageParts parts{};
    PacketStream* stream = nullptr;
    Pending sending;
};

// Where the answer to a get or a fetching atomic goes: the packed reply is its source.
struct AwaitedReply {
    void* dest;
    Strided shape;
    std::vector<void*> run = {};  // A run has a `dest` for each block.

    // Its share of the window. Small ones count for more, to bound what the target buffers.
    std::size_t cost() const {
        return std::max(run.empty() ? shape.size() : 64 * run.size(), window / 4096);
    }
};

struct PacketStream {
    void expect(AwaitedReply reply) {
        replies_requested += awaited.emplace_back(std::move(reply)).cost();
    }

    int pe = 0;
    std::string address;  // Empty until it is needed, or the peer tells us.
    std::unique_ptr<Endpoint> endpoint;

    // Outgoing.
    std::unique_ptr<Packet> open;
    std::uint64_t written = 0;
    std::uint64_t acknowledged = 0;
    std::uint64_t answer_requested = 0;  // The last position sent with answer_now.
    std::uint64_t last_write = 0;        // The end of the last record that changes memory.
    std::deque<AwaitedReply> awaited;
    std::uint64_t replies_requested = 0;  // These two add up AwaitedReply::cost.
    std::uint64_t replies_received = 0;
    std::uint64_t fences_seen = 0;  // Its port's count of fences, as of the last record.
    unsigned latest_sort = 0;       // Of the last small operation.
    Marks<PacketStream>::Cached mark;
    unsigned sent_since_pause = 0;  // Packets sent since the program last waited or paused.
    bool address_sent = false;
    bool listed_as_active = false;
    // A quiet followed the last write, so the next one asks for its acknowledgement unprompted.
    bool quiet_expected = false;

    // Incoming.
    std::uint64_t applied = 0;
    std::uint64_t applied_reported = 0;
    std::multimap<std::uint64_t, std::vector<std::byte>> early;  // Out of order, by position.
    std::map<std::uint64_t, std::string> keys;  // Yet to be unpacked, by their location's bits.
    bool listed_as_owed = false;
    bool overdue = false;  // Nothing has been sent since the last round of acknowledgements.

    // For noticing a dead link.
    std::uint64_t heard_at_last_check = 0;
    unsigned silent_checks = 0;
};

}  // namespace isomer::spml::net
