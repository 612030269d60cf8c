// This PE's strands, and what they hand each other through the program's own synchronization.
#pragma once

#include <deque>

#include "inspect/races/clock.hpp"

namespace isomer::inspect::races {

// One place in the clocks. Strands use it in turn, and together only if there are too many.
struct Lane {
    std::size_t strand;
    Clock clock;
    int users = 0;
    // Others may know the present epoch, so whatever completes next needs a new one.
    bool is_published = false;
    // Rises as the clock learns from others. Each PE has been sent one of these versions.
    std::uint64_t version = 1;
    std::vector<std::uint64_t> versions_sent;

    Moment now() const { return {strand, clock[strand]}; }
    Moment tick() {
        clock.learn(strand, clock[strand] + 1);
        is_published = false;
        return now();
    }
    Moment unpublished() { return is_published ? tick() : now(); }
    void learn(const Clock& other) { version += clock.learn(other.epochs) ? 1 : 0; }
};

class Strands {
public:
    Strands(int my_pe, int n_pes) : my_pe_(my_pe), n_pes_(n_pes) {}

    // A key stands for a mutex, a barrier or the like. Keys may share a clock.
    Clock& clock_at(std::uint64_t key) {
        return clocks_[key * 0x9e3779b97f4a7c15 >> (64 - key_bits)];
    }

    void release(Lane& lane, std::uint64_t key) {
        clock_at(key).learn(lane.clock.epochs);
        lane.tick();
    }

    // A strand that comes after `origin`. One that reuses a lane comes after the lane's earlier
    // strands too, so those that it follows anyway are preferred.
    Lane& begin(const Clock& origin) {
        auto lane = std::ranges::find_if(lanes_, [&](const Lane& each) {
            return each.users == 0 && origin[each.strand] + 1 >= each.now().epoch();
        });
        if (lane == lanes_.end() && lanes_.size() < most_lanes) {
            lane = lanes_.insert(lane, {.strand = lanes_.size() * n_pes_ + my_pe_,
                                        .clock = {},
                                        .versions_sent = std::vector<std::uint64_t>(n_pes_)});
        }
        if (lane == lanes_.end()) {
            lane = std::ranges::min_element(lanes_, {}, [](const Lane& each) {
                return std::pair(each.users, each.now().epoch());
            });
        }
        ++lane->users;
        lane->learn(origin);
        lane->tick();
        return *lane;
    }

    // For a thread whose start was not seen: it comes after everything so far.
    Lane& adopt() {
        Clock everything;
        for (Lane& lane : lanes_) {
            everything.learn(lane.clock.epochs);
            lane.is_published = true;
        }
        return begin(everything);
    }

    Lane& first() { return lanes_.empty() ? adopt() : lanes_.front(); }
    std::size_t count() const { return lanes_.size(); }

private:
    static constexpr unsigned key_bits = 14;

    std::size_t my_pe_;
    std::size_t n_pes_;
    std::deque<Lane> lanes_;
    std::vector<Clock> clocks_ = std::vector<Clock>(std::size_t{1} << key_bits);
};

}  // namespace isomer::inspect::races
