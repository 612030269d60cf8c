// The packed protocol. Each ordered pair of ports has a stream of records, cut into packets.
//
// A packet is a header, the sender's address if this is its first packet, and whole records.
// Positions count a stream's record bytes. They put packets back in order, and acknowledge them:
// once a position is acknowledged, every record before it has been applied and answered.
#pragma once

#include <cstring>

#include "base/cpu.hpp"
#include "base/error.hpp"
#include "spml/link.hpp"

namespace isomer::spml::net {

struct PacketHeader {
    std::int32_t pe;
    std::uint8_t port;
    std::uint8_t answer_now;  // Nonzero: the sender is waiting for the acknowledgement.
    std::uint16_t address_size;
    std::uint64_t position;      // Of the first record.
    std::uint64_t acknowledged;  // How much of the opposite stream has been applied.
    std::uint64_t secret = 0;    // The job's. A packet without it is dropped.
};

enum class RecordKind : std::uint8_t {
    nothing,          // Only there to be acknowledged.
    put,              // Then `size` bytes.
    put_strided,      // Then a Stride, and its blocks of `size` bytes.
    get,              // Answered with `size` bytes.
    get_strided,      // Then a Stride. Answered with its blocks of `size` bytes.
    atomic,           // Then the operand, and the comparand of a compare-and-swap.
    fetching_atomic,  // The same, answered with the old value.
    reply,            // Then `size` bytes, for the oldest unanswered request.
    run,              // Then a Run, and its entries. Those that fetch are answered with one reply.
    flush_streams,    // The job is about to end.
    key_request,      // Answered with a key.
    key,              // Then `size` bytes, which open the piece that begins at the location.
};

struct Record {
    RecordKind kind;
    AtomicOp op = AtomicOp::fetch;
    // Nonzero: no fence parts it from the record before, so a GPU may apply the two at once.
    std::uint16_t unordered = 0;
    std::uint32_t size = 0;
    Location location = {};
};

struct Stride {
    std::uint64_t count;
    std::int64_t distance;
};

// Small puts, gets or atomics that differ only in their offsets from the record's location, in
// their data, and perhaps in their PEs. Lists of those follow it: 32-bit offsets; 32-bit PEs of the
// receiver's host, if it names them; and `entry_data` bytes each, which are a put's or an operand.
struct Run {
    RecordKind kind;  // Of each.
    std::uint8_t entry_data;
    std::uint16_t count;
    std::uint32_t names_pes = 0;
    std::uint64_t operand;  // Of atomics whose entries have none.

    std::size_t entry_size() const { return (names_pes != 0 ? 8 : 4) + entry_data; }
};
inline constexpr std::size_t largest_in_run = 16;
inline constexpr std::size_t longest_run = 256;

inline bool is_atomic(RecordKind kind) {
    return kind == RecordKind::atomic || kind == RecordKind::fetching_atomic;
}
inline bool is_answered(RecordKind small) {
    return small == RecordKind::get || small == RecordKind::fetching_atomic;
}

static_assert(sizeof(Run) == 16 && sizeof(PacketHeader) == 32 && sizeof(Record) == 16 &&
              sizeof(Stride) == 16);

// The bytes that may be under way to one PE, or from it in answers.
inline constexpr std::size_t window = 4 * MiB;
inline constexpr std::size_t atomic_record_size = sizeof(Record) + sizeof(std::uint64_t);
inline constexpr std::size_t largest_packet_body = 32 * KiB;
// Data longer than this is attached, not copied.
inline constexpr std::size_t copy_limit = largest_packet_body / 2;
inline constexpr std::size_t largest_address = 6 * KiB;
// Bulk data is sent from where it lies, in pieces that fit the caches and a socket buffer. With
// its headers, a piece fills two of the kernel's 64 KiB TCP segments and does not start a third.
inline constexpr std::size_t largest_attachment = 127 * KiB;
static_assert(sizeof(PacketHeader) + largest_address + largest_packet_body + largest_attachment <=
              largest_message);

// Takes a packet apart. Nothing in one is aligned.
class Reader {
public:
    explicit Reader(Bytes bytes) : rest_(bytes) {}

    std::size_t remaining() const { return rest_.size(); }

    Bytes take(std::size_t size) {
        if (size > rest_.size()) fail("it ends {} bytes early", size - rest_.size());
        const Bytes taken = rest_.first(size);
        rest_ = rest_.subspan(size);
        return taken;
    }

    template <class T>
    T read() {
        T value;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

private:
    Bytes rest_;
};

// Returns the position after the value.
template <class T>
std::byte* write(std::byte* at, const T& value) {
    std::memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

inline Record record_of(RecordKind kind, Location location, std::size_t size,
                        bool unordered = false) {
    return {.kind = kind,
            .unordered = unordered,
            .size = static_cast<std::uint32_t>(size),
            .location = location};
}

// Without the comparand.
inline std::byte* write_atomic(std::byte* at, RecordKind kind, Location dest, const Atomic& atomic,
                               bool unordered = false) {
    Record record = record_of(kind, dest, atomic.width, unordered);
    record.op = atomic.op;
    return write(write(at, record), atomic.operand);
}

}  // namespace isomer::spml::net
