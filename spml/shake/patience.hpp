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
    // A delay of at least `least`, or zero. The first are much longer, so that they reach a peer
    // that a busy host is slow to schedule.
    Clock::duration grant(Clock::duration least) {
        const std::lock_guard lock(mutex_);
        const Clock::time_point now = Clock::now();
        credit_ = std::min(allowance, credit_ + (now - updated_) / 5);
        updated_ = now;
        if (credit_ < least) return {};
        const Clock::duration delay = std::max(least, credit_ / 4);
        credit_ -= delay;
        return delay;
    }

private:
    static constexpr Clock::duration allowance = std::chrono::milliseconds(200);

    std::mutex mutex_;
    Clock::duration credit_ = allowance;
    Clock::time_point updated_ = Clock::now();
};

}  // namespace isomer::spml::shake
