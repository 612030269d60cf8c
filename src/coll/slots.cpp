#include "coll/slots.hpp"

#include <bit>

namespace isomer::coll {

SlotLayout::SlotLayout(int n_pes) {
    // One round for each doubling, and one to take in the members past a power of two.
    const std::size_t rounds = std::bit_width(static_cast<unsigned>(n_pes));
    slot_size_ = (4 + 2 * rounds) * sizeof(Mailbox);
}

// Members hold what they propose, so threads that split different teams at once cannot both get
// it. Each failed attempt raises the floor, so the search ends.
std::optional<Slot> SlotPool::agree(SlotRange range, bool member,
                                    FunctionRef<std::uint64_t(std::uint64_t)> highest) {
    constexpr std::uint64_t refused = std::uint64_t{1} << 62;
    while (true) {
        std::optional<Slot> held = member ? claim_first(range) : std::nullopt;
        const int proposal = held ? held->number : member ? range.end : range.first;
        const auto candidate = static_cast<int>(highest(proposal));
        if (held && held->number != candidate) {
            release(*held);
            held = claim_first({candidate, std::min(candidate + 1, range.end)});
        }
        if (candidate == range.end) return {};

        const std::uint64_t sequence = highest(held ? held->sequence : member ? refused : 0);
        if (sequence != refused) return Slot{candidate, sequence};
        if (held) release(*held);
        range.first = candidate + 1;
    }
}

void SlotPool::release(Slot slot) {
    const std::lock_guard lock(mutex_);
    taken_[slot.number] = false;
    sequences_[slot.number] = slot.sequence;
}

std::optional<Slot> SlotPool::claim_first(SlotRange range) {
    const std::lock_guard lock(mutex_);
    for (int number = range.first; number < range.end; ++number) {
        if (taken_[number]) continue;
        taken_[number] = true;
        return Slot{number, sequences_[number]};
    }
    return {};
}

}  // namespace isomer::coll
