#pragma once

#include <array>
#include <mutex>

#include "base/cpu.hpp"
#include "spml/gpu/driver.hpp"

namespace isomer::spml::gpu {

// GPU memory for a reduction's operands. It is made at once, as allocating may wait for kernels.
class Scratch {
public:
    static constexpr std::size_t half_size = 8 * MiB;
    struct Loan {
        std::unique_lock<std::mutex> lock;
        std::array<std::byte*, 2> halves;
    };

    explicit Scratch(Device& device) : memory_(device.allocate(2 * half_size)) {}

    Loan borrow() {
        std::unique_lock lock(mutex_);
        auto* start = static_cast<std::byte*>(memory_.get());
        return {std::move(lock), {start, start + half_size}};
    }

private:
    std::mutex mutex_;
    Held memory_;
};

}  // namespace isomer::spml::gpu
