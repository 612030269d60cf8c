#include "inspect/races/post.hpp"

#include "base/error.hpp"

namespace isomer::inspect::races {
namespace {

using spml::AtomicOp;

constexpr int most_pes = 1024;
constexpr std::size_t word = sizeof(std::uint64_t);
constexpr std::size_t note_words = sizeof(Note) / word;
constexpr std::size_t longest_letter = 1 + note_words + std::size_t{most_pes} * most_lanes;
constexpr std::size_t ring_words = std::size_t{1} << 17;
constexpr std::size_t logged_releases = 256;
constexpr std::size_t most_claims = 16384;

}  // namespace

// A letter is its length in words, which is written last, a note and a clock. One that starts near
// the end of the ring runs on past it. The table of clocks fills the rest of the memory.
struct Post::Memory {
    alignas(cache_line) std::uint64_t tail;
    alignas(cache_line) std::uint64_t head;
    alignas(cache_line) std::uint64_t claim_count;
    std::array<std::uint64_t, most_claims> claims;
    std::array<Release, most_lanes * logged_releases> releases;
    std::array<std::uint64_t, ring_words + longest_letter> ring;
};

Post::Post(runtime::Job& job, Receiver receiver)
    : self_(job.self),
      receiver_(std::move(receiver)),
      route_(self_.paths, spml::ChannelUse::urgent),
      start_(memheap::SegmentTable::control_start +
             (job.roster.layout.control_size - race_detector_memory) / cache_line * cache_line),
      mine_(*reinterpret_cast<Memory*>(job.segments.address_of(start_))),
      n_pes_(self_.n_pes),
      rows_(std::bit_floor((race_detector_memory - sizeof(Memory)) /
                           (most_lanes * (n_pes_ + 2) * word))),
      heads_(n_pes_),
      row_(n_pes_ + 2) {
    if (self_.n_pes > most_pes)
        fail("SHMEM_RACES takes at most {} PEs, and this job has {}", most_pes, n_pes_);
}

std::uint64_t Post::apply(spml::Target target, AtomicOp op, std::uint64_t operand,
                          std::uint64_t comparand) {
    std::uint64_t old = 0;
    route_.atomic(target, {op, word, operand, comparand}, &old);
    return old;
}

void Post::pause(Backoff& backoff) const {
    if (self_.paths.transport != nullptr) self_.paths.transport->poll();
    backoff.pause();
}

void Post::send(int pe, const Note& note, std::span<const Epoch> clock) {
    constexpr std::uint64_t sends_between_receipts = 512;
    letter_.resize(note_words + clock.size());
    std::memcpy(letter_.data(), &note, sizeof note);
    std::ranges::copy(clock, letter_.begin() + note_words);
    const std::size_t length = 1 + letter_.size();

    const std::uint64_t place = apply(at(pe, offsetof(Memory, tail)), AtomicOp::add, length);
    // The other PE may be waiting for room here, so this one receives while it waits. The part of a
    // letter that lies past the end of the ring is free again a whole turn later.
    for (Backoff backoff(network_look_cost); place + length > heads_[pe] + ring_words;) {
        heads_[pe] = apply(at(pe, offsetof(Memory, head)), AtomicOp::fetch);
        if (!receive_some()) pause(backoff);
    }
    const spml::Target letter = at(pe, offsetof(Memory, ring) + place % ring_words * word);
    route_.put_signal(letter + word, letter_.data(), letter_.size() * word, letter.location,
                      {AtomicOp::set, word, length});
    if (++sent_ % sends_between_receipts == 0) receive_some();
}

bool Post::receive_one() {
    std::uint64_t* letter = &mine_.ring[head_ % ring_words];
    const std::size_t length = __atomic_load_n(letter, __ATOMIC_ACQUIRE);
    if (length == 0) return false;
    Note note;
    std::memcpy(static_cast<void*>(&note), letter + 1, sizeof note);
    receiver_(note, {letter + 1 + note_words, letter + length});
    std::fill_n(letter, length, 0);
    __atomic_store_n(&mine_.head, head_ += length, __ATOMIC_RELEASE);
    return true;
}

bool Post::receive_some() {
    const std::uint64_t first = head_;
    while (head_ - first < ring_words && receive_one()) continue;
    return head_ != first;
}

void Post::receive_all() {
    const std::uint64_t tail = __atomic_load_n(&mine_.tail, __ATOMIC_ACQUIRE);
    for (Backoff backoff(network_look_cost); head_ < tail;) {
        if (!receive_one()) pause(backoff);
    }
}

// A row has one lane's epoch for each PE. The first lane's ends with the mark, and the number of
// further lanes.
spml::Target Post::row_at(int pe, std::uint64_t key, std::size_t lane) const {
    const std::size_t row = lane * rows_ + (key + key / rows_ * 7919) % rows_;
    return at(pe, sizeof(Memory) + row * row_.size() * word);
}

void Post::leave(int pe, std::uint64_t key, const Clock& clock, bool mark) {
    const std::size_t last_lane = (clock.epochs.size() - 1) / n_pes_;
    for (std::size_t lane = 0; lane <= last_lane; ++lane) {
        const spml::Target row = row_at(pe, key, lane);
        route_.get(row_.data(), row, row_.size() * word);
        for (std::size_t i = 0; i < row_.size(); ++i) {
            const Epoch wanted = i < n_pes_    ? clock[lane * n_pes_ + i]
                                 : i == n_pes_ ? (mark ? 1 : 0)
                                               : last_lane;
            for (std::uint64_t there = row_[i]; there < wanted;) {
                const std::uint64_t old =
                    apply(row + i * word, AtomicOp::compare_swap, wanted, there);
                there = old == there ? wanted : old;
            }
        }
    }
}

Post::Collected Post::collect(int pe, std::uint64_t key, Clock& into) {
    Collected found = {};
    for (std::size_t lane = 0, last_lane = 0; lane <= last_lane; ++lane) {
        route_.get(row_.data(), row_at(pe, key, lane), row_.size() * word);
        if (lane == 0) last_lane = row_.back();
        found.is_marked |= row_[n_pes_] != 0;
        for (std::size_t i = 0; i < n_pes_; ++i)
            found.is_news |= into.learn(lane * n_pes_ + i, row_[i]);
    }
    return found;
}

void Post::log(std::size_t strand, const Release& release) {
    mine_.releases[strand / n_pes_ * logged_releases + release.epoch % logged_releases] = release;
}

std::optional<Release> Post::find_release(std::size_t strand, Epoch epoch) {
    const std::size_t index = strand / n_pes_ * logged_releases + epoch % logged_releases;
    Release found{};
    route_.get(
        &found,
        at(static_cast<int>(strand % n_pes_), offsetof(Memory, releases) + index * sizeof found),
        sizeof found);
    return found.epoch == epoch ? std::optional(found) : std::nullopt;
}

bool Post::claim(std::uint64_t fingerprint) {
    fingerprint |= 1;
    for (std::size_t probe = 0; probe < most_claims; ++probe) {
        const std::size_t index = (fingerprint / 2 + probe) % most_claims;
        const std::uint64_t old = apply(at(0, offsetof(Memory, claims) + index * word),
                                        AtomicOp::compare_swap, fingerprint, 0);
        if (old == fingerprint) return false;
        if (old == 0) break;
    }
    apply(at(0, offsetof(Memory, claim_count)), AtomicOp::add, 1);
    return true;
}

std::uint64_t Post::claims() {
    return apply(at(0, offsetof(Memory, claim_count)), AtomicOp::fetch);
}

}  // namespace isomer::inspect::races
