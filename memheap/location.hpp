#pragma once

#include <cstddef>
#include <cstdint>

namespace isomer::memheap {

// A symmetric address in the form that means the same on every PE.
class Location {
public:
    constexpr Location() = default;
    constexpr Location(unsigned segment, std::size_t offset)
        : bits_(std::uint64_t{segment} << offset_bits | offset) {}

    constexpr unsigned segment() const { return static_cast<unsigned>(bits_ >> offset_bits); }
    constexpr std::size_t offset() const { return bits_ & ((std::uint64_t{1} << offset_bits) - 1); }
    constexpr std::uint64_t bits() const { return bits_; }

    // A negative distance wraps, and so works too.
    constexpr Location operator+(std::size_t distance) const {
        Location moved = *this;
        moved.bits_ += distance;
        return moved;
    }
    constexpr bool operator==(const Location&) const = default;

private:
    static constexpr unsigned offset_bits = 56;
    std::uint64_t bits_ = 0;
};

}  // namespace isomer::memheap
