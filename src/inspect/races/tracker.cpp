#include "inspect/races/tracker.hpp"

namespace isomer::inspect::races {
namespace {

using What = Note::What;

// The key of a word in the tables of clocks.
std::uint64_t key_at(std::uint64_t location) { return location / 4 + (location >> 56) * 1021; }

check::Span span_of(const Extent& extent) {
    if (extent.count == 1) return {extent.start, extent.block};
    return check::Span::of({nullptr, reinterpret_cast<const void*>(extent.start), extent.block,
                            extent.count, extent.stride});
}

}  // namespace

Tracker::Tracker(runtime::Job& its_job)
    : job(its_job),
      strands(job.self.my_pe, job.self.n_pes),
      post(
          job, [this](const Note& note, std::span<const Epoch> clock) { receive(note, clock); },
          [this](const Extent& extent) { ledger.prefetch(address_of(extent)); }),
      reporter(job.self, post),
      ledger(job.self.n_pes, [this](const Race& race) { reporter.report(race); }) {
    queue_of(&job.contexts.default_context());
}

[[gnu::noinline]] Queue& Tracker::find_queue(const void* handle) {
    if (const auto known = queues_.find(handle); known != queues_.end()) return known->second;
    const std::vector<Queue::Backlog> none(job.self.n_pes);
    const auto channel = static_cast<std::uint32_t>(2 * (queues_.size() + 1));
    return queues_.emplace(handle, Queue{channel, none}).first->second;
}

std::uintptr_t Tracker::address_of(const Extent& located) const {
    if (located.block == 0 || located.start >= mailboxes) return located.start;
    const auto location = std::bit_cast<spml::Location>(located.start);
    return reinterpret_cast<std::uintptr_t>(job.segments.address_of(location));
}

void Tracker::receive(const Note& note, std::span<const Epoch> clock) {
    Clock& senders = ledger.clock_of(note.moment.strand());
    senders.learn(clock);
    senders.learn(note.moment.strand(), note.moment.epoch());
    const Extent extent = {address_of(note.extent), note.extent.block, note.extent.count,
                           note.extent.stride};
    ledger.take(note, extent, senders);

    if (supposes_polling) remember_if_flag(note, extent);
}

[[gnu::noinline]] void Tracker::remember_if_flag(const Note& note, const Extent& extent) {
    constexpr std::size_t most_possible_flags = 64;
    if (obeys_fences(note.site.kind) && writes(note.site.kind) &&
        extent.block * extent.count <= sizeof(std::uint64_t) &&
        static_cast<int>(note.moment.strand()) != job.self.my_pe) {
        if (possible_flags_.size() == 2 * most_possible_flags)
            possible_flags_.erase(possible_flags_.begin(),
                                  possible_flags_.end() - most_possible_flags);
        possible_flags_.push_back(extent);
    }
}

void Tracker::observe_possible_flags(Lane& lane, bool themselves) {
    if (!themselves) post.receive_all();
    for (const Extent& flag : possible_flags_)
        lane.version += ledger.observe(flag, lane.now(), &lane.clock, themselves) ? 1 : 0;
    if (themselves) possible_flags_.clear();
}

void Tracker::watch(check::Span span) {
    if (watched_.holds(span)) return;
    if (watched_.size > 0) {
        const std::uintptr_t start = std::min(span.start, watched_.start);
        span = {start, std::max(span.end(), watched_.end()) - start};
    }
    watched_ = span;
    ++map_version;
}

void Tracker::touch(Lane& lane, const Site& site, const Extent& extent) {
    const check::Span span = span_of(extent);
    if (!watched_.holds(span.start) && !span.holds(watched_.start) &&
        !job.segments.locate(reinterpret_cast<const void*>(span.start), 1)) {
        return;
    }
    ledger.touch(lane.unpublished(), ledger.number_of(site), extent, lane.clock);
}

void Tracker::lend(Lane& lane, const Site& site, const Extent& extent, Queue& queue, int pe) {
    if (!job.segments.locate(reinterpret_cast<const void*>(extent.start), 1))
        watch(span_of(extent));
    queue.holds_buffers = true;
    ledger.take({lane.now(), What::pending, site, extent, queue.channel + 1, pe + 1ULL},
                lane.clock);
}

void Tracker::issue(Lane& lane, int pe, const Note& note) {
    const bool is_news = std::exchange(lane.versions_sent[pe], lane.version) != lane.version;
    const auto clock =
        is_news ? std::span<const Epoch>(lane.clock.epochs) : std::span<const Epoch>();
    if (pe == job.self.my_pe) return receive(note, clock);
    post.send(pe, note, clock);
}

void Tracker::prefetch_clock(int pe, std::uint64_t location, bool will_change) const {
    post.prefetch_row(pe, key_at(location), will_change);
}

// With threads, a fence or quiet may be the first that some strand knows of, however many there
// have been. So the PEs that need one are only struck off while there are none.
void Tracker::fence(Lane& lane, Queue& queue) {
    const Moment moment = lane.tick();
    for (int pe = 0; pe < job.self.n_pes; ++pe) {
        if (!queue.backlogs[pe].is_unfenced) continue;
        issue(lane, pe, {.moment = moment, .what = What::fence, .channel = queue.channel});
        queue.backlogs[pe].is_unfenced = is_threaded();
    }
}

void Tracker::quiet(Lane& lane, Queue& queue, int only_pe) {
    const Moment moment = lane.tick();
    for (int pe = 0; pe < job.self.n_pes; ++pe) {
        if (!queue.backlogs[pe].is_incomplete || (only_pe >= 0 && pe != only_pe)) continue;
        issue(lane, pe, {.moment = moment, .what = What::quiet, .channel = queue.channel});
        if (!is_threaded()) queue.backlogs[pe] = {};
    }
    if (queue.holds_buffers) {
        ledger.take({moment, What::quiet, {}, {}, queue.channel + 1, only_pe + 1ULL}, lane.clock);
        queue.holds_buffers = is_threaded() || only_pe >= 0;
        const auto holds_buffers = [](const auto& entry) { return entry.second.holds_buffers; };
        if (std::ranges::none_of(queues_, holds_buffers)) watched_ = {};
    }
}

void Tracker::observe(Lane& lane, const Extent& word) {
    post.receive_all();
    lane.version += ledger.observe(word, lane.unpublished(), &lane.clock) ? 1 : 0;
    if (is_threaded()) lane.learn(strands.clock_at(word.start));
}

void Tracker::observe(Lane& lane, int pe, std::uint64_t location, std::size_t size) {
    if (collect(lane, pe, location))
        issue(lane, pe, {lane.unpublished(), What::observed, {}, {location, size}});
}

void Tracker::leave(Lane& lane, int pe, std::uint64_t location, bool is_pending) {
    post.leave(pe, key_at(location), lane.clock, is_pending);
    lane.is_published = true;
}

// The notes that the strand has come to follow must be entered before its next access is.
bool Tracker::collect(Lane& lane, int pe, std::uint64_t location) {
    const auto [is_news, is_marked] = post.collect(pe, key_at(location), lane.clock);
    if (is_news) {
        ++lane.version;
        post.receive_all();
    }
    return is_marked;
}

void Tracker::close_epoch(Lane& lane, const core::Call& call) {
    post.log(lane.strand, lane.now().epoch(), sites.of(call, Kind::read));
    lane.tick();
}

}  // namespace isomer::inspect::races
