// Puts and gets as the link's own operations: the path for RDMA hardware.
//
// What needs the target's CPU anyway is packed instead: atomics, unless a device performs them, and
// small puts with a signal. So are strides of small blocks, and small puts in a batch.
#pragma once

#include <atomic>

#include "spml/net/packed_channel.hpp"

namespace isomer::spml::net {

class NativeChannel final : public Channel {
public:
    NativeChannel(std::shared_ptr<Port> port, ChannelUse use, bool native_atomics)
        : port_(*port), packed_(std::move(port), use), native_atomics_(native_atomics) {}

    void put(Target dest, const void* source, std::size_t size, Completion completion) override;
    void get(void* dest, Target source, std::size_t size, Completion completion) override;
    void put_strided(Target dest, const void* source, const Strided& shape) override;
    void get_strided(void* dest, Target source, const Strided& shape) override;
    void atomic(Target dest, const Atomic& atomic, void* fetched, Completion completion) override;
    void put_signal(Target dest, const void* source, std::size_t size, Signals signals,
                    Completion completion) override;
    bool put_from_gpu(Target dest, Buffer source, std::size_t size) override;
    bool get_to_gpu(Buffer dest, Target source, std::size_t size) override;
    const isomer_lanes* lanes() const override { return packed_.lanes(); }
    void fence() override;
    void quiet(Scope scope) override;
    void batch(int change) override { packed_.batch(change); }

private:
    bool has_key(Location location) const;
    bool has_native_atomics(Location word) const;
    bool card_reaches(Target remote, Buffer local, std::size_t size) const;
    bool packs(Location location, const Strided& shape) const;
    bool is_one_of_many_gets();
    // Runs `enqueue(queue)` with the port locked.
    template <class Enqueue>
    void issue(int pe, Completion completion, Enqueue enqueue);
    void add_by_swapping(Target dest, const Atomic& add, void* fetched);
    void complete(Scope scope, FunctionRef<void()> meanwhile);

    Port& port_;
    PackedChannel packed_;
    bool native_atomics_;
    Marks<NativeQueue> marks_;
    std::atomic<unsigned> small_gets_ = 0;  // Non-blocking ones, since the last quiet.
    // Fences behind packed writes, and how many of those a native operation need not wait for.
    std::atomic<std::uint64_t> fences_ = 0;
    std::atomic<std::uint64_t> fences_passed_ = 0;
};

}  // namespace isomer::spml::net
