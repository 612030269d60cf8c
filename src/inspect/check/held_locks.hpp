#pragma once

#include <map>
#include <mutex>

#include "core/call.hpp"

namespace isomer::inspect::check {

// The locks that this PE holds, and the calls that took them. Any of its threads may clear one.
class HeldLocks {
public:
    void add(const long* lock) {
        const std::lock_guard guard(mutex_);
        held_[lock] = core::current_call;
    }
    // False if it was not held.
    bool remove(const long* lock) {
        const std::lock_guard guard(mutex_);
        return held_.erase(lock) > 0;
    }
    std::map<const long*, core::Call> all() const {
        const std::lock_guard guard(mutex_);
        return held_;
    }

private:
    mutable std::mutex mutex_;
    std::map<const long*, core::Call> held_;
};

}  // namespace isomer::inspect::check
