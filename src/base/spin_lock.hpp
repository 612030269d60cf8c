#pragma once

#include <atomic>

#include "base/backoff.hpp"

namespace isomer {

// For short sections that are almost never contended: unlocking is a plain store.
class SpinLock {
public:
    bool try_lock() { return !locked_.exchange(true, std::memory_order_acquire); }

    void lock() {
        if (!try_lock()) [[unlikely]] {
            lock_contended();
        }
    }

    void unlock() { locked_.store(false, std::memory_order_release); }

private:
    [[gnu::noinline]] void lock_contended() {
        Backoff backoff(8);
        while (locked_.load(std::memory_order_relaxed) || !try_lock()) backoff.pause();
    }

    std::atomic<bool> locked_ = false;
};

}  // namespace isomer
