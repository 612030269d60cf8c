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

    const isomer_lanes* lanes() const { return channel_ ? channel_->lanes() : nullptr; }
    std::byte* address_of(Target target) const { return paths_.address_of(target, paths_.rma); }

    [[gnu::always_inline]] void put(Target dest, Buffer source, std::size_t size,
                                    Completion completion = Completion::on_return) {
        if (involves_gpu(dest, source))
            return put_with_gpu(dest, source, Strided::one_block(size), completion);
        if (std::byte* mapped = address_of(dest)) return shm::copy(mapped, source.address, size);
        channel_->put(dest, source.address, size, completion);
        keep_order(dest.pe);
    }

    [[gnu::always_inline]] void get(Buffer dest, Target source, std::size_t size,
                                    Completion completion = Completion::on_return) {
        if (involves_gpu(source, dest))
            return get_with_gpu(dest, source, Strided::one_block(size), completion);
        if (const std::byte* mapped = address_of(source))
            return shm::copy(dest.address, mapped, size);
        channel_->get(dest.address, source, size, completion);
    }

    void put_strided(Target dest, Buffer source, const Strided& shape) {
        if (shape.contiguous()) return put(dest, source, shape.size());
        if (involves_gpu(dest, source)) return put_with_gpu(dest, source, shape);
        if (std::byte* mapped = address_of(dest))
            return shm::copy_strided(mapped, source.address, shape);
        channel_->put_strided(dest, source.address, shape);
        keep_order(dest.pe);
    }

    void get_strided(Buffer dest, Target source, const Strided& shape) {
        if (shape.contiguous()) return get(dest, source, shape.size());
        if (involves_gpu(source, dest)) return get_with_gpu(dest, source, shape);
        if (std::byte* mapped = address_of(source))
            return shm::copy_strided(dest.address, mapped, shape);
        channel_->get_strided(dest.address, source, shape);
    }

    [[gnu::always_inline]] void atomic(Target dest, const Atomic& atomic, Buffer fetched = {},
                                       Completion completion = Completion::on_return) {
        if (involves_gpu(dest, fetched)) return atomic_with_gpu(dest, atomic, fetched, completion);
        if (std::byte* mapped = paths_.address_of(dest, paths_.atomics))
            return shm::apply(mapped, atomic, fetched.address);
        channel_->atomic(dest, atomic, fetched.address, completion);
        keep_order(dest.pe);
    }

    void put_signal(Target dest, Buffer source, std::size_t size, Signals signals,
                    Completion completion = Completion::on_return) {
        if (!paths_.is_neighbour(dest.pe)) {
            paths_.segments->of(dest.location).require_member(dest.pe);
            for (const Signal& signal : signals)
                paths_.segments->of(signal.word).require_member(dest.pe);
            if (size > 0 && source.is_on_gpu()) {
                put(dest, source, std::exchange(size, 0));
                channel_->fence();
            }
            return channel_->put_signal(dest, source.address, size, signals, completion);
        }
        if (size > 0) put(dest, source, size);
        shm::fence();
        for (const Signal& signal : signals) atomic({dest.pe, signal.word}, signal.update);
    }

    void put_signal(Target dest, Buffer source, std::size_t size, Location word,
                    const Atomic& update, Completion completion = Completion::on_return) {
        const Signal signal = {word, update};
        put_signal(dest, source, size, {&signal, 1}, completion);
    }

    void fence() {
        finish_gpu_work();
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
        finish_gpu_work();
        if (channel_) channel_->quiet(scope);
    }

    // For the route on which the host performs what kernels ask: a fence or quiet covers that too.
    void carry_kernels() { carries_kernels_ = true; }

    // Whether a GPU of this host would do a transfer there, or an atomic (gpu/errands.hpp).
    bool is_errand(Target target, bool atomic) const;

    void batch(int change) {
        if (channel_) channel_->batch(change);
    }

private:
    bool involves_gpu(Target remote, Buffer local) const {
        return __builtin_expect(
            local.is_on_gpu() || paths_.segments->of(remote.location).is_on_gpu(), 0);
    }
    // These three are in gpu/route.cpp.
    void put_with_gpu(Target dest, Buffer source, const Strided& shape,
                      Completion completion = Completion::on_return);
    void get_with_gpu(Buffer dest, Target source, const Strided& shape,
                      Completion completion = Completion::on_return);
    void atomic_with_gpu(Target dest, const Atomic& atomic, Buffer fetched, Completion completion);
    void finish_gpu_work() const {
        if (gpu::may_have_work.load(std::memory_order_relaxed)) gpu::finish_work(carries_kernels_);
    }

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
