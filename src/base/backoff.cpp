#include "base/backoff.hpp"

#include <algorithm>
#include <thread>

namespace isomer {

void Backoff::give_way() {
    using namespace std::chrono_literals;
    constexpr auto yield_phase = 20ms;
    constexpr Clock::duration longest_nap = 2ms;

    const auto now = Clock::now();
    if (yielding_since_ == Clock::time_point()) yielding_since_ = now;
    const auto waited = now - yielding_since_;
    sleeping_ = waited > yield_phase;
    if (sleeping_) {
        std::this_thread::sleep_for(std::min(waited / 64, longest_nap));
    } else {
        std::this_thread::yield();
    }
}

}  // namespace isomer
