#pragma once

#include <array>
#include <mutex>

#include "base/cpu.hpp"
#include "spml/gpu/driver.hpp"

namespace isomer::spml::gpu {

// GPU memory for a reduction's operands. It is made on first use, and lent to a thread at a time.
class Scratch {
public:
    static constexpr std::size_t half_size = 8 * MiB;
    struct Loan {
        std::unique_lock<std::mutex> lock;
        std::array<std::byte*, 2> halves;
    };

    explicit Scratch(Device& device) : device_(device) {}

    Loan borrow() {
        std::unique_lock lock(mutex_);
        if (!memory_) memory_ = device_.allocate(2 * half_size);
        auto* start = static_cast<std::byte*>(memory_.get());
        return {std::move(lock), {start, start + half_size}};
    }

private:
    Device& device_;
    std::mutex mutex_;
    Held memory_;
};

}  // namespace isomer::spml::gpu
