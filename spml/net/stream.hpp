// One port's conversation with one port of another PE.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "spml/net/wire.hpp"

namespace isomer::spml::net {

struct Stream;

struct Packet {
    explicit Packet(std::size_t capacity)
        : body(std::make_unique_for_overwrite<std::byte[]>(sizeof(PacketHeader) + capacity)) {}

    std::unique_ptr<std::byte[]> body;  // The header, then records.
    std::size_t size = 0;
    Bytes attachment;  // Borrowed bulk data, which belongs at `attached_at` in the body.
    std::size_t attached_at = 0;
    std::vector<std::byte> greeting;  // Of a first packet: header and address.
    // The last put to a queue, which can grow while it and its notice are the last records.
    struct QueuePut {
        std::size_t start = 0;
        std::size_t end = 0;
        Location dest;
        std::size_t size = 0;
        QueueNotice notice{};
    } queue_put;
    PacketHeader header{};
    MessageParts parts{};
    Stream* stream = nullptr;
    Pending sending;
};

// Where the answer to a get or a fetching atomic goes: the packed reply is its source.
struct AwaitedReply {
    void* dest;
    Strided shape;
};

// The link's own puts, gets and atomics towards this peer.
struct NativeState {
    struct Access {
        std::unique_ptr<RemoteSegment> remote;
        unsigned generation = 0;
    };
    std::vector<Access> segments;
    std::vector<std::unique_ptr<RemoteSegment>> superseded;  // Operations may still be using them.
    // A link reads an atomic's operands until it finishes, which may be long after the call.
    struct Operands {
        Atomic atomic;
        std::uint64_t discarded = 0;
    };
    std::deque<Operands> operands;
    Pending operations;
    Pending flushes;
    bool unflushed = false;
    bool listed = false;

    bool idle() const { return !unflushed && operations.count == 0 && flushes.count == 0; }
};

struct Stream {
    int pe = 0;
    std::uint8_t port = 0;
    std::string address;  // Empty until it is needed, or the peer tells us.
    std::unique_ptr<Endpoint> endpoint;

    // Outgoing.
    std::unique_ptr<Packet> open;
    std::uint64_t written = 0;
    std::uint64_t acknowledged = 0;
    std::uint64_t answer_requested = 0;  // The last position sent with answer_now.
    std::uint64_t last_write = 0;        // The end of the last record that changes memory.
    std::deque<AwaitedReply> awaited;
    std::size_t attachments_in_flight = 0;
    unsigned burst = 0;  // Packets sent since the program last waited or paused.
    bool greeted = false;
    bool listed_as_active = false;
    // A quiet followed the last write, so the next one asks for its acknowledgement unprompted.
    bool quiet_expected = false;

    // Incoming.
    std::uint64_t applied = 0;
    std::uint64_t applied_reported = 0;
    std::multimap<std::uint64_t, std::vector<std::byte>> early;
    bool listed_as_owed = false;

    // For noticing a dead link.
    std::uint64_t acknowledged_at_last_check = 0;
    unsigned silent_checks = 0;

    NativeState native;
};

}  // namespace isomer::spml::net
