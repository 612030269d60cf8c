// When the operations on this PE's memory that were still under way as their calls returned became
// ordered, or complete. A stream is what one strand has issued on one channel, which stands for a
// context's remote ends, its local buffers, or a non-blocking collective.
#pragma once

#include <array>
#include <map>
#include <tuple>

#include "inspect/races/clock.hpp"

namespace isomer::inspect::races {

// Facts of the form "at this moment, the stream's operations up to that epoch had been dealt with".
class Milestones {
public:
    void add(Moment moment, Epoch up_to);
    // The highest such epoch, of the moments that `known(strand)` reaches.
    template <class Known>
    Epoch reached(Known known) const;

private:
    struct Milestone {
        Epoch at;
        Epoch up_to;
    };
    std::vector<std::pair<std::size_t, std::vector<Milestone>>> by_strand_;
};

class Streams {
public:
    using Number = std::uint32_t;

    explicit Streams(int n_pes) : n_pes_(n_pes) {}

    // A nonzero `tag` picks a part of the stream that can also complete alone: the data of one
    // signal word, or the local buffers for one PE.
    Number issue(Moment moment, std::uint32_t channel, std::uint64_t tag);

    // These two act on what `clock` knows to have been issued, by any strand of the PE.
    void fence(Moment moment, const Clock& clock, std::uint32_t channel);
    void quiet(Moment moment, const Clock& clock, std::uint32_t channel, std::uint64_t tag);
    // At `moment`, a write was seen to have arrived, and so has all that had to arrive first.
    void arrived(Moment moment, Number stream, Moment issued, const Clock& issuers);

    bool is_complete(Number stream, Epoch issued, const Clock& clock) const;
    bool is_fenced(Number stream, Epoch issued, const Clock& clock) const;
    bool share_channel(Number one, Number other) const;
    // Odd for local buffers.
    std::uint32_t channel_of(Number stream) const { return streams_[stream].channel; }

private:
    struct Stream {
        std::uint32_t strand = 0;
        std::uint32_t channel = 0;
        std::uint64_t tag = 0;
        Number whole = 0;  // Itself, unless it is a part.
        Number next = 0;   // In a ring of those that differ only in their strand of one PE.
        Epoch latest = 0;
        Milestones fences = {};
        Milestones completions = {};
    };
    using Key = std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>;  // PE, channel and tag.

    Number find(std::uint32_t strand, std::uint32_t channel, std::uint64_t tag);
    Number ring_of(std::uint32_t strand, std::uint32_t channel, std::uint64_t tag) const;
    template <class Visit>
    void for_each_in_ring(Number first, Visit visit);

    std::uint32_t n_pes_;
    std::vector<Stream> streams_ = std::vector<Stream>(1);
    std::map<Key, Number> rings_;
    std::array<Number, 256> recent_{};
};

}  // namespace isomer::inspect::races
