#include "base/spin_lock.hpp"

#include <mutex>
#include <thread>

#include "tests/unit/catch.hpp"

TEST_CASE("a thread that retakes a lock at once lets a long waiter in") {
    using namespace std::chrono_literals;
    isomer::SpinLock lock;
    lock.lock();
    int turns = 0;
    std::jthread waiter([&] {
        for (int turn = 0; turn < 10; ++turn) {
            std::this_thread::sleep_for(1ms);
            const std::lock_guard held(lock);
            ++turns;
        }
    });
    for (int round = 0; round < 2000 && turns < 10; ++round) {
        std::this_thread::sleep_for(1ms);
        lock.unlock();
        lock.lock();
    }
    CHECK(turns == 10);
    lock.unlock();
}
