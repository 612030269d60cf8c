// Operations as the link's own puts, gets and atomics: the path for RDMA hardware.
//
// A link orders nothing, so a fence completes what is outstanding. Small writes in a batch session
// are packed instead, as are all atomics when the link has none that we can use.
#pragma once

#include <atomic>
#include <unordered_set>

#include "spml/net/packed_channel.hpp"

namespace isomer::spml::net {

class NativeChannel final : public Channel {
public:
    NativeChannel(std::shared_ptr<Port> port, ChannelUse use, const Link& link, bool device_atomics)
        : port_(*port),
          packed_(std::move(port), use),
          native_atomics_(link.has_atomics()),
          device_atomics_(device_atomics) {}

    void put(Target dest, const void* source, std::size_t size, Completion completion) override;
    void get(void* dest, Target source, std::size_t size, Completion completion) override;
    void put_strided(Target dest, const void* source, const Strided& shape) override;
    void get_strided(void* dest, Target source, const Strided& shape) override;
    void atomic(Target dest, const Atomic& atomic, void* fetched, Completion completion) override;
    void put_signal(Target dest, const void* source, std::size_t size, Location signal,
                    const Atomic& update, Completion completion) override;
    void fence() override { quiet(); }
    void quiet() override;
    void quiet(int pe) override;
    void set_batching(bool batching) override;

private:
    bool packs(std::size_t size) const;
    // Runs `start(remote segment, pending)` with the port locked.
    template <class Start>
    void issue(Target target, bool writes, Completion completion, Start start);
    void complete(Stream& stream);
    void await_local_completion(int pe);

    Port& port_;
    PackedChannel packed_;
    bool native_atomics_;
    bool device_atomics_;
    std::atomic<bool> batching_ = false;
    std::unordered_set<Stream*> unfinished_;
};

}  // namespace isomer::spml::net
