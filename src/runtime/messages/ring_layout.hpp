// Where a PE keeps its rings: a doorbell, a list of senders, and then a block for each writer,
// which is a PE or the relay at one of this host's gateways. Memory is sparse, so a block costs
// nothing until it is used.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "base/cpu.hpp"
#include "memheap/mapping.hpp"
#include "spml/gateways.hpp"
#include "spml/operation.hpp"

namespace isomer::runtime {

// Each PE has one ring of each kind from every other.
enum class RingKind : std::uint8_t { requests, replies };

class RingLayout {
public:
    using Location = spml::Location;

    static constexpr std::size_t largest_frame = 1152;
    // In a larger job, PEs share bits.
    static constexpr int doorbell_bits = 8 * cache_line;

    // Bytes since the start, towards one PE and from it. Only their owner and the relay use them.
    struct Positions {
        std::uint64_t known_freed;
        std::uint64_t read;
        std::uint64_t reported_read;
        std::uint64_t passed;  // How far the relay has looked beyond `read`.
    };

    explicit RingLayout(int n_pes, Location start = {})
        : n_pes_(n_pes),
          capacity_(std::clamp(std::bit_floor(budget / 2 / n_pes), smallest_ring, largest_ring)),
          sender_words_((n_pes - 1) / doorbell_bits / 64 + 1),
          block_size_(sizeof(Header) + 2 * (capacity_ + largest_frame)),
          doorbell_(start),
          blocks_(senders(doorbell_bits, 0)),
          size_(align_up(block(relayed_by(std::min(n_pes, spml::Gateways::most_on_a_host))).bits() -
                             start.bits(),
                         memheap::page_size())) {}

    int n_pes() const { return n_pes_; }
    std::size_t size() const { return size_; }  // All of which starts as zeros.
    std::size_t capacity() const { return capacity_; }

    Location doorbell() const { return doorbell_; }
    Location relay_lock() const { return doorbell_ + cache_line; }
    // For each bit of the doorbell, these words have a bit for each PE that shares it.
    std::size_t sender_words() const { return sender_words_; }
    Location senders(int bit, std::size_t word) const {
        return doorbell_ + 2 * cache_line + (bit * sender_words_ + word) * sizeof(std::uint64_t);
    }
    spml::Signal ring_of_doorbell(int pe) const { return set_bit(doorbell_, pe % doorbell_bits); }
    // Adds `pe` to the list of senders, before its first frame.
    spml::Signal introduction(int pe) const {
        return set_bit(senders(pe % doorbell_bits, 0), pe / doorbell_bits);
    }

    // The writer that stands for this host's nth gateway. Its `freed` counters are in its block
    // here.
    int relayed_by(int gateway) const { return n_pes_ + gateway; }
    Location block(int pe) const { return blocks_ + pe * block_size_; }
    Location written(int pe, RingKind ring) const {
        return block(pe) + offsetof(Header, written) + index(ring) * sizeof(std::uint64_t);
    }
    Location freed(int pe, RingKind ring) const {
        return block(pe) + offsetof(Header, freed) + index(ring) * sizeof(std::uint64_t);
    }
    Location positions(int pe, RingKind ring) const {
        return block(pe) + offsetof(Header, positions) + index(ring) * sizeof(Positions);
    }
    // A frame never wraps: it runs on into spare bytes after the ring.
    Location frame_at(int writer, RingKind ring, std::uint64_t position) const {
        return block(writer) + sizeof(Header) + index(ring) * (capacity_ + largest_frame) +
               (position & (capacity_ - 1));
    }

private:
    // Rings shrink as jobs grow, so that up to 256 PEs that all talk stay within the budget.
    static constexpr std::size_t budget = 8 * MiB;
    static constexpr std::size_t smallest_ring = 16 * KiB;
    static constexpr std::size_t largest_ring = 256 * KiB;
    // Space that has been read but not yet handed back never keeps a frame out of an empty ring.
    static_assert(largest_frame <= smallest_ring - smallest_ring / 4 &&
                  largest_frame % cache_line == 0);

    struct Header {
        alignas(cache_line) std::array<std::uint64_t, 2> written;
        alignas(cache_line) std::array<std::uint64_t, 2> freed;
        alignas(cache_line) std::array<Positions, 2> positions;
    };

    static std::size_t index(RingKind ring) { return static_cast<std::size_t>(ring); }
    static spml::Signal set_bit(Location words, unsigned bit) {
        return {words + bit / 64 * sizeof(std::uint64_t),
                {spml::AtomicOp::bit_or, sizeof(std::uint64_t), std::uint64_t{1} << bit % 64}};
    }

    int n_pes_;
    std::size_t capacity_;
    std::size_t sender_words_;
    std::size_t block_size_;
    Location doorbell_;
    Location blocks_;
    std::size_t size_;
};

}  // namespace isomer::runtime
