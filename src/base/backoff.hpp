// How to pass the time between looks at a condition: spin, then yield, then sleep.
//
// Sleeps are timed, because nothing can wake us: a peer's put, or a store through shmem_ptr, is a
// plain store. A nap is a small fraction of the wait so far, which bounds the time it can add.
#pragma once

#include <atomic>
#include <chrono>

#include "base/cpu.hpp"

namespace isomer {

class Backoff {
public:
    using Clock = std::chrono::steady_clock;

    // With more PEs than CPUs, spinning only delays the PE that we are waiting for.
    static void set_crowded(bool crowded) { crowded_.store(crowded, std::memory_order_relaxed); }
    static bool crowded() { return crowded_.load(std::memory_order_relaxed); }

    // `look_cost` is what one look at the condition costs, in spins.
    explicit Backoff(int look_cost = 1) : look_cost_(look_cost) { restart(); }

    void pause() {
        if (spins_left_ <= 0) return give_way();
        spins_left_ -= look_cost_;
        cpu_relax();
    }

    // Something happened, so more is likely to follow soon.
    void restart() {
        spins_left_ = crowded() ? 0 : spin_budget;
        yielding_since_ = {};
        sleeping_ = false;
    }

    bool sleeping() const { return sleeping_; }

private:
    static constexpr int spin_budget = 1024;
    static inline std::atomic<bool> crowded_ = false;

    void give_way();

    int look_cost_;
    int spins_left_ = 0;
    bool sleeping_ = false;
    Clock::time_point yielding_since_;
};

// A look that polls the network is a system call or a completion-queue read.
inline constexpr int network_look_cost = 32;

}  // namespace isomer
