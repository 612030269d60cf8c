// The shortcut: one branch, ahead of one virtual call.
#pragma once

#include <memory>

#include "spml/gpu/access.hpp"
#include "spml/paths.hpp"
#include "spml/transport.hpp"

namespace isomer::spml {

// The operations of Channel, for any PE.
class Route {
public:
    Route(const Paths& paths, ChannelUse use)
        : paths_(paths),
          channel_(paths.transport != nullptr ? paths.transport->open_channel(use) : nullptr) {}

    std::byte* address_of(Target target) const { return paths_.address_of(target, paths_.rma); }

    [[gnu::always_inline]] void put(Target dest, const void* source, std::size_t size,
                                    Completion completion = Completion::on_return) {
        if (std::byte* mapped = address_of(dest))
            return any_memory::copy(mapped, source, size, completion);
        if (gpu::holds(source)) return put_from_gpu(dest, source, {size, 1, 0, 0});
        channel_->put(dest, source, size, completion);
        keep_order(dest.pe);
    }

    [[gnu::always_inline]] void get(void* dest, Target source, std::size_t size,
                                    Completion completion = Completion::on_return) {
        if (const std::byte* mapped = address_of(source))
            return any_memory::copy(dest, mapped, size, completion);
        if (gpu::holds(dest)) return get_to_gpu(dest, source, {size, 1, 0, 0});
        channel_->get(dest, source, size, completion);
    }

    void put_strided(Target dest, const void* source, const Strided& shape) {
        if (shape.contiguous()) return put(dest, source, shape.block * shape.count);
        if (std::byte* mapped = address_of(dest))
            return any_memory::copy_strided(mapped, source, shape);
        if (gpu::holds(source)) return put_from_gpu(dest, source, shape);
        channel_->put_strided(dest, source, shape);
        keep_order(dest.pe);
    }

    void get_strided(void* dest, Target source, const Strided& shape) {
        if (shape.contiguous()) return get(dest, source, shape.block * shape.count);
        if (std::byte* mapped = address_of(source))
            return any_memory::copy_strided(dest, mapped, shape);
        if (gpu::holds(dest)) return get_to_gpu(dest, source, shape);
        channel_->get_strided(dest, source, shape);
    }

    [[gnu::always_inline]] void atomic(Target dest, const Atomic& atomic, void* fetched = nullptr,
                                       Completion completion = Completion::on_return) {
        if (std::byte* mapped = paths_.address_of(dest, paths_.atomics))
            return any_memory::apply(mapped, atomic, fetched);
        if (gpu::holds(fetched)) return fetch_to_gpu(dest, atomic, fetched);
        channel_->atomic(dest, atomic, fetched, completion);
        keep_order(dest.pe);
    }

    void put_signal(Target dest, const void* source, std::size_t size, Signals signals,
                    Completion completion = Completion::on_return) {
        if (!paths_.is_neighbour(dest.pe)) {
            paths_.segments->of(dest.location).require_member(dest.pe);
            for (const Signal& signal : signals)
                paths_.segments->of(signal.word).require_member(dest.pe);
            if (size > 0 && gpu::holds(source)) {
                put_from_gpu(dest, source, {std::exchange(size, 0), 1, 0, 0});
                channel_->fence();
            }
            return channel_->put_signal(dest, source, size, signals, completion);
        }
        if (size > 0) put(dest, source, size);
        shm::fence();
        for (const Signal& signal : signals) atomic({dest.pe, signal.word}, signal.update);
    }

    void put_signal(Target dest, const void* source, std::size_t size, Location word,
                    const Atomic& update, Completion completion = Completion::on_return) {
        const Signal signal = {word, update};
        put_signal(dest, source, size, {&signal, 1}, completion);
    }

    void fence() {
        if (gpu::is_in_use()) gpu::finish_copies();
        shm::fence();
        if (!channel_) return;
        // The program's stores through shmem_ptr would overtake the transport.
        if (paths_.rma == Reach::own && paths_.segments->has_lent_a_peer()) channel_->quiet({});
        channel_->fence();
    }

    void quiet(Scope scope = {}) {
        complete(scope);
        shm::quiet();
    }

    // A quiet for callers that go on to a release store, which does the rest.
    void complete(Scope scope = {}) {
        if (gpu::is_in_use()) complete_on_gpus();
        if (channel_) channel_->quiet(scope);
    }

    // For the route on which the host performs what kernels ask: a quiet then covers that too.
    void carry_kernels() { carries_kernels_ = true; }

    void batch(int change) {
        if (channel_) channel_->batch(change);
    }

private:
    void complete_on_gpus() const;
    void put_from_gpu(Target dest, const void* source, const Strided& shape);
    void get_to_gpu(void* dest, Target source, const Strided& shape);
    void fetch_to_gpu(Target dest, const Atomic& update, void* fetched);

    // A PE can be reached both ways: its variables may be unshared, or a device may do atomics.
    // A later store must not overtake the transport, so such operations complete at once.
    void keep_order(int pe) {
        if (paths_.is_neighbour(pe)) channel_->quiet({Scope::one_pe, pe});
    }

    Paths paths_;
    std::unique_ptr<Channel> channel_;
    bool carries_kernels_ = false;
};

}  // namespace isomer::spml
