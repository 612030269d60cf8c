#include "inspect/races/streams.hpp"

namespace isomer::inspect::races {

void Milestones::add(Moment moment, Epoch up_to) {
    constexpr std::size_t most = 128;
    if (up_to == 0) return;
    auto found = std::ranges::find_if(
        by_strand_, [&](const auto& entry) { return entry.first == moment.strand(); });
    if (found == by_strand_.end())
        found = by_strand_.insert(found, {std::size_t{moment.strand()}, {}});
    std::vector<Milestone>& all = found->second;
    if (!all.empty() && all.back().up_to >= up_to) return;
    all.push_back({moment.epoch(), up_to});
    if (all.size() < most) return;
    // The older half becomes one. That claims too much too early, so it raises no false alarm.
    all[0].up_to = all[most / 2].up_to;
    all.erase(all.begin() + 1, all.begin() + most / 2 + 1);
}

template <class Known>
Epoch Milestones::reached(Known known) const {
    Epoch highest = 0;
    for (const auto& [strand, all] : by_strand_) {
        const Epoch limit = known(strand);
        const auto next = all.back().at <= limit
                              ? all.end()
                              : std::ranges::upper_bound(all, limit, {}, &Milestone::at);
        if (next != all.begin()) highest = std::max(highest, std::prev(next)->up_to);
    }
    return highest;
}

// 0 if no strand of that one's PE has such a stream.
Streams::Number Streams::ring_of(std::uint32_t strand, std::uint32_t channel,
                                 std::uint64_t tag) const {
    const auto ring = rings_.find({strand % n_pes_, channel, tag});
    return ring != rings_.end() ? ring->second : 0;
}

template <class Visit>
void Streams::for_each_in_ring(Number first, Visit visit) {
    for (Number each = first; each != 0;) {
        visit(streams_[each]);
        each = streams_[each].next != first ? streams_[each].next : 0;
    }
}

[[gnu::noinline]] Streams::Number Streams::find(std::uint32_t strand, std::uint32_t channel,
                                                std::uint64_t tag) {
    Number number = 0;
    for_each_in_ring(ring_of(strand, channel, tag), [&](const Stream& stream) {
        if (stream.strand == strand) number = &stream - streams_.data();
    });
    if (number != 0) return number;
    const Number whole = tag != 0 ? find(strand, channel, 0) : streams_.size();
    number = streams_.size();
    streams_.push_back({strand, channel, tag, whole, number});
    const Number first = rings_.try_emplace({strand % n_pes_, channel, tag}, number).first->second;
    std::swap(streams_[first].next, streams_[number].next);
    return number;
}

Streams::Number Streams::issue(Moment moment, std::uint32_t channel, std::uint64_t tag) {
    Number& number = recent_[(moment.strand() + 37ULL * channel + 11 * tag) % recent_.size()];
    if (const Stream& known = streams_[number];
        known.strand != moment.strand() || known.channel != channel || known.tag != tag) {
        number = find(moment.strand(), channel, tag);
    }
    streams_[number].latest = streams_[streams_[number].whole].latest = moment.epoch();
    return number;
}

void Streams::fence(Moment moment, const Clock& clock, std::uint32_t channel) {
    for_each_in_ring(ring_of(moment.strand(), channel, 0), [&](Stream& stream) {
        stream.fences.add(moment, std::min(stream.latest, clock[stream.strand]));
    });
}

void Streams::quiet(Moment moment, const Clock& clock, std::uint32_t channel, std::uint64_t tag) {
    for_each_in_ring(ring_of(moment.strand(), channel, tag), [&](Stream& stream) {
        stream.completions.add(moment, std::min(stream.latest, clock[stream.strand]));
    });
}

void Streams::arrived(Moment moment, Number stream, Moment issued, const Clock& issuers) {
    if (streams_[stream].whole != stream) streams_[stream].completions.add(moment, issued.epoch());
    const auto known = [&](std::size_t strand) -> Epoch {
        return strand == issued.strand() ? Epoch{issued.epoch()} : issuers[strand];
    };
    for_each_in_ring(streams_[stream].whole, [&](Stream& other) {
        other.completions.add(moment, other.fences.reached(known));
    });
}

bool Streams::is_complete(Number stream, Epoch issued, const Clock& clock) const {
    const auto known = [&](std::size_t strand) { return clock[strand]; };
    const Stream& part = streams_[stream];
    return streams_[part.whole].completions.reached(known) >= issued ||
           (part.whole != stream && part.completions.reached(known) >= issued);
}

bool Streams::is_fenced(Number stream, Epoch issued, const Clock& clock) const {
    const auto known = [&](std::size_t strand) { return clock[strand]; };
    return streams_[streams_[stream].whole].fences.reached(known) >= issued;
}

bool Streams::share_channel(Number one, Number other) const {
    return one != 0 && other != 0 && channel_of(one) == channel_of(other) &&
           (one == other || streams_[one].strand % n_pes_ == streams_[other].strand % n_pes_);
}

}  // namespace isomer::inspect::races
