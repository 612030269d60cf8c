#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "core/call.hpp"

namespace isomer::inspect::check {

// The locks that this PE holds, and the calls that took them. Any of its threads may clear one.
class HeldLocks {
public:
    struct Held {
        core::Call call;
        std::thread::id thread;
    };

    void add(const long* lock) {
        const std::lock_guard guard(mutex_);
        held_[lock] = {core::current_call, std::this_thread::get_id()};
    }
    // False if it was not held.
    bool remove(const long* lock) {
        const std::lock_guard guard(mutex_);
        return held_.erase(lock) > 0;
    }
    std::map<const long*, Held> all() const {
        const std::lock_guard guard(mutex_);
        return held_;
    }

private:
    mutable std::mutex mutex_;
    std::map<const long*, Held> held_;
};

}  // namespace isomer::inspect::check
