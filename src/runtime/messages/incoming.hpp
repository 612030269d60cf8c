// The reading end of one PE's rings. One thread at a time, which may be a neighbour's (relay.hpp).
#pragma once

#include "runtime/messages/ring_layout.hpp"

namespace isomer::runtime {

class Incoming {
public:
    // `segment` is where that PE's control segment is mapped.
    Incoming(const RingLayout& layout, std::byte* segment) : layout_(layout), segment_(segment) {}

    std::byte* address_of(spml::Location location) const { return segment_ + location.offset(); }
    std::uint64_t* word(spml::Location location) const {
        return reinterpret_cast<std::uint64_t*>(address_of(location));
    }
    std::uint64_t load(spml::Location location) const {
        return __atomic_load_n(word(location), __ATOMIC_ACQUIRE);
    }
    RingLayout::Positions& positions(int writer, RingKind ring) const {
        return *reinterpret_cast<RingLayout::Positions*>(
            address_of(layout_.positions(writer, ring)));
    }

    std::byte* frame_at(int writer, RingKind ring, std::uint64_t position) const {
        return address_of(layout_.frame_at(writer, ring, position));
    }

    // Offers the frames that have arrived to `take(frame, end)`. That takes one or more of those
    // that start before `end`, and returns where it stopped. `free(bytes)` hands space back, a
    // quarter of a ring at a time. False if `take` left any, by taking none.
    template <class Take, class Free>
    [[gnu::always_inline]] bool read(int writer, RingKind ring, Take take, Free free) const {
        RingLayout::Positions& at = positions(writer, ring);
        const std::uint64_t mask = layout_.capacity() - 1;
        for (const std::uint64_t end = load(layout_.written(writer, ring)); at.read < end;) {
            const std::uint64_t quarter = at.reported_read + layout_.capacity() / 4;
            std::byte* const first = frame_at(writer, ring, at.read);
            std::byte* const stop =
                first + (std::min({end, quarter, (at.read | mask) + 1}) - at.read);
            std::byte* next = first;
            while (next < stop) {
                std::byte* const after = take(next, stop);
                if (after == next) break;
                next = after;
            }
            at.read += next - first;
            if (next < stop) return false;
            if (at.read >= quarter) free(at.read - std::exchange(at.reported_read, at.read));
        }
        return true;
    }

    bool is_rung() const {
        const auto* words = word(layout_.doorbell());
        return std::any_of(words, words + RingLayout::doorbell_bits / 64, [](const auto& each) {
            return __atomic_load_n(&each, __ATOMIC_RELAXED) != 0;
        });
    }
    // Visits at least those PEs on other hosts that have written since the last call.
    void answer_doorbell(auto visit) const {
        std::uint64_t* const words = word(layout_.doorbell());
        for (int index = 0; index < RingLayout::doorbell_bits / 64; ++index) {
            if (__atomic_load_n(&words[index], __ATOMIC_RELAXED) == 0) continue;
            std::uint64_t bits = __atomic_exchange_n(&words[index], 0, __ATOMIC_ACQ_REL);
            for (; bits != 0; bits &= bits - 1)
                for_each_sender(64 * index + std::countr_zero(bits), visit);
        }
    }

private:
    void for_each_sender(int bit, auto visit) const {
        for (std::size_t index = 0; index < layout_.sender_words(); ++index) {
            for (std::uint64_t bits = load(layout_.senders(bit, index)); bits != 0;
                 bits &= bits - 1) {
                const auto place = static_cast<int>(64 * index + std::countr_zero(bits));
                visit(place * RingLayout::doorbell_bits + bit);
            }
        }
    }

    const RingLayout& layout_;
    std::byte* segment_;
};

}  // namespace isomer::runtime
