#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>

namespace isomer::spml::shake {

using Clock = std::chrono::steady_clock;

// The time for which a PE may be kept waiting on purpose: a first allowance, and then a fifth of
// its run. So a short program meets only long delays, and a long one is not slowed much by them.
class Patience {
public:
    bool afford(Clock::duration delay) {
        const std::lock_guard lock(mutex_);
        const Clock::time_point now = Clock::now();
        credit_ = std::min(allowance, credit_ + (now - updated_) / 5);
        updated_ = now;
        if (delay > credit_) return false;
        credit_ -= delay;
        return true;
    }

private:
    static constexpr Clock::duration allowance = std::chrono::milliseconds(100);

    std::mutex mutex_;
    Clock::duration credit_ = allowance;
    Clock::time_point updated_ = Clock::now();
};

}  // namespace isomer::spml::shake
