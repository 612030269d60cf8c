// Two bounded byte queues from every PE to every other, in the receiver's control segment.
//
// A writer stores frames at its cursor and then raises its `written` counter. The reader hands
// space back, a quarter of a ring at a time, by raising its `freed` counter at the writer. PEs on
// one host watch each other's counters. The others also ring a doorbell, so that finding nothing to
// read costs the same in a job of any size, and mark themselves in a list of senders.
//
// In a job that gathers by host, a PE writes only to its neighbours and its gateways (relay.hpp).
#pragma once

#include <isomer/inline.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/messages/relay.hpp"
#include "runtime/messages/staging.hpp"
#include "spml/route.hpp"

namespace isomer::runtime {

// One thread at a time.
class Rings : public RingLayout {
public:
    Rings(const spml::Paths& paths, int n_pes, spml::Location memory);

    // Its writes to a PE arrive before any frame that is written after a fence.
    spml::Route& route() { return route_; }

    bool is_relayed(int pe) const {
        return relay_ && route_.address_of({pe, doorbell()}) == nullptr;
    }
    // The PE that frames for `pe` are written to. It is the one to name to the functions below.
    int first_stop(int pe) const { return is_relayed(pe) ? gateways_->of(pe) : pe; }

    // By PE, for requests that need no envelope. The others are always closed.
    isomer_cursor* plain_cursors() const {
        return reinterpret_cast<isomer_cursor*>(cursors_.start());
    }
    isomer_cursor& cursor(int pe, RingKind ring) const {
        return plain_cursors()[(static_cast<std::size_t>(ring) + (is_relayed(pe) ? 2 : 0)) *
                                   n_pes() +
                               pe];
    }

    bool has_room(int pe, RingKind ring, std::size_t size) {
        const std::uint64_t end = cursor(pe, ring).written + size;
        Positions& at = incoming_.positions(pe, ring);
        if (end - at.known_freed <= capacity()) return true;
        at.known_freed = incoming_.load(freed(pe, ring));
        return end - at.known_freed <= capacity();
    }
    // Gives the cursor a batch's room, and at least `size` bytes. False if the ring lacks those.
    bool open(int pe, RingKind ring, std::size_t size);
    static void close(isomer_cursor& cursor) {
        __atomic_store_n(&cursor.limit, 0, __ATOMIC_RELAXED);
    }

    // `fill(frame)` writes `size` bytes, a multiple of 8, for which the cursor has had room.
    template <class Fill>
    [[gnu::always_inline]] static void append(isomer_cursor& cursor, std::size_t size, Fill fill) {
        fill(reinterpret_cast<std::byte*>(cursor.origin + cursor.written));
        isomer_publish(&cursor, cursor.written + size);
    }
    // Hands the transport the frames that have gathered for other hosts.
    void flush() {
        if (staging_) staging_->flush();
    }
    void stop_sending() {
        if (staging_) staging_->stop();
    }

    // As Incoming::read.
    [[gnu::always_inline]] bool read(int writer, RingKind ring, auto take) {
        return incoming_.read(writer, ring, take,
                              [&](std::uint64_t bytes) { free_space(writer, ring, bytes); });
    }
    // False if it has moved no frame.
    bool relay() { return relay_ && relay_->move_frames(); }

    // Visits at least those writers that have written since the last call, except for resting
    // neighbours. `visit(writer)` returns whether it took a frame.
    template <class Visit>
    void for_each_active_writer(Visit visit) {
        for (Neighbour& neighbour : neighbours_) {
            if (neighbour.streak >= streak_before_rest && Clock::now() < neighbour.rests_until)
                continue;
            if (!visit(neighbour.pe) || neighbour.pe == my_pe_) {
                neighbour.streak = 0;
            } else if (++neighbour.streak >= streak_before_rest) {
                neighbour.rests_until = Clock::now() + rest;
            }
        }
        if (relay_) {
            for (int gateway = 0; gateway < relay_->gateway_count(); ++gateway)
                visit(relayed_by(gateway));
        } else if (std::ssize(neighbours_) < n_pes()) {
            incoming_.answer_doorbell(visit);
        }
    }

private:
    using Clock = std::chrono::steady_clock;

    // Each look takes cache lines from the writer, which must fetch them back. So a neighbour that
    // has had frames at several looks in a row is left to write a batch. In an exchange of requests
    // and replies some looks find nothing, so it never waits for this.
    struct Neighbour {
        int pe;
        std::uint64_t streak = 0;
        Clock::time_point rests_until = {};
    };
    static constexpr std::uint64_t streak_before_rest = 4;
    static constexpr std::chrono::microseconds rest{4};
    // A writer comes back to the library, and so serves others, after each batch. One that takes
    // its time gets small ones. With its headers, a large one fills one of TCP's segments.
    static constexpr std::size_t small_batch = 2 * KiB;
    static constexpr std::size_t largest_batch = 63 * KiB;
    static constexpr std::chrono::microseconds long_batch{300};

    void send(const isomer_cursor& from, std::uint64_t position, std::span<const std::byte> frames);
    void free_space(int writer, RingKind ring, std::uint64_t bytes);
    std::size_t batch() const { return std::min(largest_batch, capacity() / 2); }

    int my_pe_;
    Incoming incoming_;
    spml::Route route_;
    std::vector<Neighbour> neighbours_;
    Clock::time_point last_opened_;
    memheap::Mapping cursors_;  // Zeros, which cost nothing, until they are opened.
    const spml::Gateways* gateways_;
    std::optional<Relay> relay_;
    std::optional<Staging> staging_;
};

}  // namespace isomer::runtime
