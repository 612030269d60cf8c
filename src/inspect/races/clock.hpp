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

struct Moment {
    std::uint64_t strand : 20;
    std::uint64_t epoch : 44;

    bool operator==(const Moment&) const = default;
};
inline constexpr Moment always = {0, 0};
inline constexpr Moment never = {0, (Epoch{1} << 44) - 1};

// For each strand, the latest epoch that is known to be over.
struct Clock {
    std::vector<Epoch> epochs;

    Epoch operator[](std::size_t strand) const {
        return strand < epochs.size() ? epochs[strand] : 0;
    }
    bool knows(Moment moment) const { return (*this)[moment.strand] >= moment.epoch; }

    // These two say whether it was news.
    bool learn(std::size_t strand, Epoch epoch) {
        if ((*this)[strand] >= epoch) return false;
        epochs.resize(std::max(epochs.size(), strand + 1));
        epochs[strand] = epoch;
        return true;
    }
    bool learn(std::span<const Epoch> other) {
        bool news = false;
        for (std::size_t strand = 0; strand < other.size(); ++strand)
            news |= learn(strand, other[strand]);
        return news;
    }
};

}  // namespace isomer::inspect::races
