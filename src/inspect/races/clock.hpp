// Logical time. A strand is a thread, task or section of one PE, and counts its own epochs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace isomer::inspect::races {

// Strand `lane * n_pes + pe`, so that a job without threads has short clocks.
inline constexpr unsigned most_lanes = 32;

using Epoch = std::uint64_t;

// One word. Compilers copy bit-fields piece by piece, through memory.
class Moment {
public:
    constexpr Moment() = default;
    constexpr Moment(std::size_t strand, Epoch epoch) : bits_(epoch << strand_bits | strand) {}

    constexpr std::uint32_t strand() const { return bits_ % (1U << strand_bits); }
    constexpr Epoch epoch() const { return bits_ >> strand_bits; }
    bool operator==(const Moment&) const = default;

private:
    static constexpr unsigned strand_bits = 20;

    std::uint64_t bits_ = 0;
};
inline constexpr Moment always = {0, 0};
inline constexpr Moment never = {0, ~Epoch{0}};

// For each strand, the latest epoch that is known to be over.
struct Clock {
    std::vector<Epoch> epochs;

    Epoch operator[](std::size_t strand) const {
        return strand < epochs.size() ? epochs[strand] : 0;
    }
    bool knows(Moment moment) const { return (*this)[moment.strand()] >= moment.epoch(); }

    // These two say whether it was news.
    bool learn(std::size_t strand, Epoch epoch) {
        if ((*this)[strand] >= epoch) return false;
        if (strand >= epochs.size()) lengthen(strand + 1);
        epochs[strand] = epoch;
        return true;
    }
    bool learn(std::span<const Epoch> other) {
        bool news = false;
        for (std::size_t strand = 0; strand < other.size(); ++strand)
            news |= learn(strand, other[strand]);
        return news;
    }

private:
    [[gnu::noinline]] void lengthen(std::size_t strands) { epochs.resize(strands); }
};

}  // namespace isomer::inspect::races
