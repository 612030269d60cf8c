// Waiting for another PE to write to this one's memory, or to memory that this one has mapped.
#pragma once

#include <chrono>

#include "base/backoff.hpp"
#include "base/function_ref.hpp"
#include "core/fabric.hpp"

namespace isomer::core {

class Waiter {
public:
    // While this is set, each thread adds its waits to `time_waited`.
    static inline bool timed = false;
    static inline thread_local std::chrono::nanoseconds time_waited{};

    Waiter(const Fabric& fabric, FunctionRef<Awaited()> describe)
        : fabric_(fabric),
          describe_(describe),
          backoff_(fabric.paths.transport != nullptr ? network_look_cost : 1) {
        if (timed) [[unlikely]] {
            time_waited -= Backoff::Clock::now().time_since_epoch();
        }
    }
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() {
        if (timed) [[unlikely]] {
            time_waited += Backoff::Clock::now().time_since_epoch();
        }
        if (posted_) [[unlikely]] {
            fabric_.board.end_wait();
        }
    }

    void pause() {
        if (backoff_.sleeping()) return doze();
        if (fabric_.paths.transport != nullptr && serve()) return;
        backoff_.pause();
    }

private:
    bool serve();
    void doze();

    const Fabric& fabric_;
    FunctionRef<Awaited()> describe_;
    Backoff backoff_;
    bool posted_ = false;
    Backoff::Clock::time_point next_post_;
};

// `describe` is only called if the wait grows long.
template <class Condition, class Describe>
[[gnu::always_inline]] inline void wait_until(const Fabric& fabric, Condition done,
                                              Describe describe) {
    if (done()) return;
    // Most waits on one host end within a few cache-line transfers. Seeing that promptly lets a PE
    // write its next step while it still has the line.
    if (fabric.paths.transport == nullptr && !Backoff::crowded() && !Waiter::timed) {
        for (int look = 0; look < 64; ++look) {
            cpu_relax();
            if (done()) return;
        }
    }
    Waiter waiter(fabric, describe);
    do {
        waiter.pause();
    } while (!done());
}

// For a test that failed: the program is probably polling, so help what it polls for along.
void after_failed_test(const Fabric& fabric);

}  // namespace isomer::core
