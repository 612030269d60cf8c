// The host's end of the queue in <isomer/gpu_queue.h>.
#pragma once

#include <atomic>

#include "spml/gpu/staging.hpp"

namespace isomer::spml::gpu {

class Queue {
public:
    explicit Queue(Device& device);

    // With no space, and no PE in reach.
    shmemx_gpu_view_t view() const;

    // For the one thread that serves. False if the next request has not come.
    bool serve_one(FunctionRef<void(isomer_gpu_request&)> perform);
    // Returns once all that has been posted has been performed, or at once inside `perform`.
    void catch_up() const;

private:
    unsigned long long& turn_of(std::uint64_t ticket) const {
        return slots_[ticket % ISOMER_GPU_SLOTS].turn;
    }
    bool is_posted(std::uint64_t ticket) const {
        return __atomic_load_n(&turn_of(ticket), __ATOMIC_ACQUIRE) > ticket;
    }

    static inline thread_local bool serves = false;

    PinnedBuffer memory_;
    isomer_gpu_slot* slots_;
    Held tickets_;
    std::atomic<std::uint64_t> served_ = 0;
};

}  // namespace isomer::spml::gpu
