#include "spml/gpu/queue.hpp"

#include "base/backoff.hpp"

namespace isomer::spml::gpu {

Queue::Queue(Device& device)
    : memory_(device, sizeof(isomer_gpu_slot) * ISOMER_GPU_SLOTS),
      slots_(reinterpret_cast<isomer_gpu_slot*>(memory_.start())),
      tickets_(device.allocate(sizeof(std::uint64_t))) {
    for (std::uint64_t ticket = 0; ticket < ISOMER_GPU_SLOTS; ++ticket) turn_of(ticket) = ticket;
    const Held stream = device.open_stream();
    device.zero(tickets_.get(), sizeof(std::uint64_t), static_cast<Stream>(stream.get()));
    device.finish(static_cast<Stream>(stream.get()));
}

shmemx_gpu_view_t Queue::view() const {
    return {0, 0, nullptr, 0, nullptr, static_cast<unsigned long long*>(tickets_.get()), slots_};
}

bool Queue::serve_one(FunctionRef<void(isomer_gpu_request&)> perform) {
    serves = true;
    const std::uint64_t ticket = served_;
    if (!is_posted(ticket)) return false;
    isomer_gpu_request& request = slots_[ticket % ISOMER_GPU_SLOTS].request;
    perform(request);
    ++served_;  // First, so that no ticket is ever posted a whole lap beyond it.
    __atomic_store_n(&turn_of(ticket), ticket + (request.awaited != 0 ? 2 : ISOMER_GPU_SLOTS),
                     __ATOMIC_RELEASE);
    return true;
}

// A running kernel may have drawn a ticket, and not posted it, before one that has finished.
void Queue::catch_up() const {
    if (serves) return;
    const std::uint64_t first = served_;
    std::uint64_t end = first + ISOMER_GPU_SLOTS;
    while (end > first && !is_posted(end - 1)) --end;
    for (Backoff backoff; served_ < end;) backoff.pause();
}

}  // namespace isomer::spml::gpu
