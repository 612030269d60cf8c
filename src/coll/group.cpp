#include "coll/group.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_map>

#include "core/wait.hpp"

namespace isomer::coll {
namespace {

// Up to this many members of one island all read each other's cells, which takes a single
// cache-line transfer of latency. More would cost quadratic traffic, so their leader reads for
// them.
constexpr int largest_flat_group = 16;

struct alignas(16) Value : std::array<std::byte, Mailbox::capacity> {};

void move_payload(void* dest, const void* source, std::size_t size) {
    if (size > 0) spml::shm::copy(dest, source, size);
}

}  // namespace

Group::Group(const core::Self& self, const core::Numbering& members, Slot slot)
    : self_(self),
      members_(members),
      rank_(members.rank_of(self.my_pe)),
      slot_(slot.number),
      layout_(self.n_pes),
      route_(self.paths, spml::ChannelUse::urgent),
      cell_sequence_(slot.sequence),
      mail_sequence_(slot.sequence),
      arrivals_expected_(*reinterpret_cast<std::uint64_t*>(local(arrivals()))) {
    std::unordered_map<int, std::size_t> island_numbers;
    std::vector<std::vector<int>> islands;
    for (int rank = 0; rank < size(); ++rank) {
        const auto [entry, is_new] =
            island_numbers.try_emplace(self.paths.island_of(members.pe(rank)), islands.size());
        if (is_new) islands.emplace_back();
        if (rank == rank_) {
            my_island_ = static_cast<int>(entry->second);
            place_on_island_ = static_cast<int>(islands[my_island_].size());
        }
        islands[entry->second].push_back(rank);
    }
    island_starts_.push_back(0);
    for (const std::vector<int>& ranks : islands) {
        ranks_by_island_.insert(ranks_by_island_.end(), ranks.begin(), ranks.end());
        island_starts_.push_back(static_cast<int>(ranks_by_island_.size()));
    }
    for (const int rank : ranks_on(my_island_)) {
        cells_.push_back(
            reinterpret_cast<Mailbox*>(route_.address_of(at(rank, layout_.cell(slot_, 0)))));
    }
    ranks_follow_islands_ = std::ranges::is_sorted(ranks_by_island_);
    flat_ = island_count() == 1 && size() <= largest_flat_group;
    if (flat_ && size() > 1 && size() <= Huddle::most_members) {
        huddle_ = reinterpret_cast<Huddle*>(route_.address_of(at(0, layout_.huddle(slot_))));
    }
}

int Group::island_of(int rank) const {
    const auto place = std::ranges::find(ranks_by_island_, rank) - ranks_by_island_.begin();
    return static_cast<int>(std::ranges::upper_bound(island_starts_, place) -
                            island_starts_.begin()) -
           1;
}

void Group::combine(void* dest, const void* source, std::size_t size, Fold fold) {
    ++mail_sequence_;
    combine_on_island(dest, source, size, fold,
                      [&](std::byte* value) { combine_between_islands(value, size, fold); });
}

void Group::sync_island() {
    if (huddle_ == nullptr)
        return combine_on_island(nullptr, nullptr, 0, nullptr, [](std::byte*) {});
    enter_huddle();
    await_huddle();
}

void Group::sync_during(FunctionRef<void()> work, bool island_only) {
    if (huddle_ == nullptr) {
        work();
        return island_only ? sync_island() : sync();
    }
    if (!island_only) ++mail_sequence_;
    enter_huddle();
    work();
    await_huddle();
}

inline void Group::enter_huddle() {
    __atomic_store_n(&huddle_->sequences[rank_], ++cell_sequence_, __ATOMIC_RELEASE);
}

inline void Group::await_huddle() {
    for (int rank = 0; rank < size(); ++rank) {
        if (rank != rank_) await(huddle_->sequences[rank], cell_sequence_);
    }
}

std::uint64_t Group::highest(std::uint64_t value) {
    combine(&value, &value, sizeof value, reduction<std::uint64_t>(Operator::max).fold());
    return value;
}

template <class Exchange>
void Group::combine_on_island(void* dest, const void* source, std::size_t size, Fold fold,
                              Exchange between_islands) {
    ++cell_sequence_;
    const int neighbours = static_cast<int>(cells_.size());
    if (neighbours > 1 && (flat_ || !is_leader())) post_cell(source, size);
    if (!flat_ && !is_leader()) return move_payload(dest, await_cell(0), size);

    Value value;
    for (int place = 0; place < neighbours; ++place) {
        const void* operand = place == place_on_island_ ? source : await_cell(place);
        if (place == 0) move_payload(value.data(), operand, size);
        if (place > 0 && size > 0) fold(value.data(), value.data(), operand, size);
    }
    if (!flat_) {
        between_islands(value.data());
        if (neighbours > 1) post_cell(value.data(), size);
    }
    move_payload(dest, value.data(), size);
}

// Recursive doubling: log2(islands) rounds of `size` bytes each way. Each island past a power of
// two hands its value to a partner first, and gets the result from it last.
void Group::combine_between_islands(std::byte* value, std::size_t size, Fold fold) {
    const int doubling_islands =
        static_cast<int>(std::bit_floor(static_cast<unsigned>(island_count())));
    const auto take_in = [&](int round, bool from_lower_island) {
        const std::byte* received = await_mail(round);
        if (size == 0) return;
        if (!from_lower_island) return fold(value, value, received, size);
        // Folding into the lower value also carries its padding bytes, as long double has.
        Value lower;
        move_payload(lower.data(), received, size);
        fold(lower.data(), lower.data(), value, size);
        move_payload(value, lower.data(), size);
    };

    if (my_island_ >= doubling_islands) {
        send_mail(leader_of(my_island_ - doubling_islands), 0, value, size);
        return move_payload(value, await_mail(0), size);
    }
    const int extra_island = my_island_ + doubling_islands;
    if (extra_island < island_count()) take_in(0, false);
    for (int distance = 1, round = 1; distance < doubling_islands; distance *= 2, ++round) {
        send_mail(leader_of(my_island_ ^ distance), round, value, size);
        take_in(round, (my_island_ & distance) != 0);
    }
    if (extra_island < island_count()) send_mail(leader_of(extra_island), 0, value, size);
}

bool Group::combine_lower(void* dest, const void* source, std::size_t size, Fold fold) {
    ++mail_sequence_;
    if (ranks_follow_islands_) ++cell_sequence_;
    Value lower;
    const int neighbours = static_cast<int>(cells_.size());
    bool has_lower = true;
    if (!ranks_follow_islands_) {
        has_lower = exchange_lower(
            rank_, this->size(), [](int rank) { return rank; }, lower.data(), source, size, fold);
    } else if (is_leader()) {
        Value sum;
        move_payload(sum.data(), source, size);
        for (int place = 1; place < neighbours; ++place)
            fold(sum.data(), sum.data(), await_cell(place), size);
        has_lower = exchange_lower(
            my_island_, island_count(), [&](int island) { return leader_of(island); }, lower.data(),
            sum.data(), size, fold);
        // The leader's cell stands for itself and for every island before it.
        if (has_lower) fold(sum.data(), lower.data(), source, size);
        if (neighbours > 1) post_cell(has_lower ? sum.data() : source, size);
    } else {
        post_cell(source, size);
        move_payload(lower.data(), await_cell(0), size);
        for (int place = 1; place < place_on_island_; ++place)
            fold(lower.data(), lower.data(), await_cell(place), size);
    }
    if (has_lower) move_payload(dest, lower.data(), size);
    return has_lower;
}

// Hillis and Steele's scan among `count` members, in log2(count) rounds. Messages also wrap around,
// unused, so that each hears from all the others, as the two banks require.
bool Group::exchange_lower(int index, int count, FunctionRef<int(int)> rank_at, std::byte* lower,
                           const void* source, std::size_t size, Fold fold) {
    Value with_mine;
    move_payload(with_mine.data(), source, size);
    for (int distance = 1, round = 0; distance < count; distance *= 2, ++round) {
        send_mail(rank_at((index + distance) % count), round, with_mine.data(), size);
        const std::byte* received = await_mail(round);
        if (index < distance) continue;
        fold(with_mine.data(), received, with_mine.data(), size);
        if (round == 0) move_payload(lower, received, size);
        if (round > 0) fold(lower, received, lower, size);
    }
    return index > 0;
}

inline void Group::post_cell(const void* payload, std::size_t size) {
    Mailbox& cell = cells_[place_on_island_][cell_sequence_ % 2];
    // The announcing line is written last, so that a polling reader takes it from us only once.
    constexpr std::size_t in_first_line = cache_line - offsetof(Mailbox, payload);
    if (size > in_first_line) {
        move_payload(&cell.payload[in_first_line],
                     static_cast<const std::byte*>(payload) + in_first_line, size - in_first_line);
    }
    move_payload(cell.payload.data(), payload, std::min(size, in_first_line));
    __atomic_store_n(&cell.sequence, cell_sequence_, __ATOMIC_RELEASE);
}

inline const std::byte* Group::await_cell(int place) {
    const Mailbox& cell = cells_[place][cell_sequence_ % 2];
    await(cell.sequence, cell_sequence_);
    return cell.payload.data();
}

void Group::send_mail(int rank, int round, const void* payload, std::size_t size) {
    const Location mailbox = layout_.mailbox(slot_, mail_sequence_, round);
    route_.put_signal(at(rank, mailbox + offsetof(Mailbox, payload)), payload, size, mailbox,
                      {spml::AtomicOp::set, sizeof mail_sequence_, mail_sequence_});
}

const std::byte* Group::await_mail(int round) {
    const auto& mailbox =
        *reinterpret_cast<const Mailbox*>(local(layout_.mailbox(slot_, mail_sequence_, round)));
    await(mailbox.sequence, mail_sequence_);
    return mailbox.payload.data();
}

void Group::put_and_signal(int rank, Location dest, const void* source, std::size_t size,
                           int step) {
    route_.put_signal(at(rank, dest), source, size, layout_.flag(slot_, step),
                      {spml::AtomicOp::set, sizeof mail_sequence_, mail_sequence_});
}

void Group::await_signal(int step) {
    await(*reinterpret_cast<const std::uint64_t*>(local(layout_.flag(slot_, step))),
          mail_sequence_);
}

void Group::await_arrivals(std::size_t count) {
    arrivals_expected_ += count;
    await(*reinterpret_cast<const std::uint64_t*>(local(arrivals())), arrivals_expected_);
}

inline void Group::await(const std::uint64_t& counter, std::uint64_t value) {
    core::wait_until(
        self_, [&] { return __atomic_load_n(&counter, __ATOMIC_ACQUIRE) >= value; },
        [&] {
            return core::Awaited{"the rest of its team", meeting()};
        });
}

core::Meeting Group::meeting() const {
    return {slot_, mail_sequence_, members_.as_triplet().value_or(core::Triplet{})};
}

Slot Group::close() {
    sync();
    route_.complete();
    return {slot_, std::max(cell_sequence_, mail_sequence_)};
}

}  // namespace isomer::coll
