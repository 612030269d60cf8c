// The vocabulary of transports: bytes, locations and PEs. No teams, types or collectives.
#pragma once

#include <cstddef>
#include <cstdint>

#include "memheap/location.hpp"

namespace isomer::spml {

using memheap::Location;

struct Target {
    int pe;
    Location location;

    Target operator+(std::size_t distance) const { return {pe, location + distance}; }
};

enum class Completion : std::uint8_t {
    on_return,  // The local buffer has been read or filled when the call returns.
    at_quiet,   // The transport may use the local buffer until the next quiet.
};

// `count` blocks of `block` bytes. Strides are in bytes, from one block's start to the next.
struct Strided {
    std::size_t block;
    std::size_t count;
    std::ptrdiff_t dest_stride;
    std::ptrdiff_t source_stride;

    bool contiguous() const {
        const auto dense = static_cast<std::ptrdiff_t>(block);
        return count == 1 || (dest_stride == dense && source_stride == dense);
    }
};

enum class AtomicOp : std::uint8_t {
    fetch,
    set,
    swap,
    compare_swap,
    add,
    bit_and,
    bit_or,
    bit_xor
};

struct Atomic {
    AtomicOp op;
    std::uint8_t width;  // 4 or 8 bytes.
    std::uint64_t operand = 0;
    std::uint64_t comparand = 0;
};

// How the reader of a queue learns of new data: its `tail` is set to `position`, and then `bits`
// are set in its `doorbell`.
struct QueueNotice {
    Location tail;
    std::uint64_t position;
    Location doorbell;
    std::uint64_t bits;

    Atomic set_tail() const { return {AtomicOp::set, sizeof position, position}; }
    Atomic ring() const { return {AtomicOp::bit_or, sizeof bits, bits}; }
    bool supersedes(const QueueNotice& earlier) const {
        return tail == earlier.tail && doorbell == earlier.doorbell && bits == earlier.bits;
    }
};

}  // namespace isomer::spml
