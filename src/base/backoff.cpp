#include "base/backoff.hpp"

#include <algorithm>
#include <thread>

namespace isomer {

void Backoff::give_way() {
    using namespace std::chrono_literals;
    constexpr Clock::duration longest_nap = 2ms;

    const auto now = Clock::now();
    if (yielding_since_ == Clock::time_point()) yielding_since_ = now;
    waited_ = now - yielding_since_;
    if (sleeping()) {
        std::this_thread::sleep_for(std::min(waited_ / 64, longest_nap));
    } else {
        std::this_thread::yield();
    }
}

}  // namespace isomer
