// What the library asks of anything that is not a plain load or store.
#pragma once

#include <isomer/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/function_ref.hpp"
#include "memheap/segment.hpp"
#include "spml/operation.hpp"

namespace isomer::spml {

class Gateways;

// Sending what a busy program has left for many peers takes long, and makes its batches small. So
// a thread that has done so waits this much longer before it does again.
inline constexpr std::chrono::microseconds hold_for_each_peer{40};

// One context's operations: what a fence orders and a quiet completes. Any thread may call.
// Callers have validated every argument, and no size is zero except put_signal's.
class Channel {
public:
    virtual ~Channel() = default;

    virtual void put(Target dest, const void* source, std::size_t size, Completion completion) = 0;
    virtual void get(void* dest, Target source, std::size_t size, Completion completion) = 0;
    virtual void put_strided(Target dest, const void* source, const Strided& shape) = 0;
    virtual void get_strided(void* dest, Target source, const Strided& shape) = 0;
    // Stores the old value at `fetched`, unless that is null.
    virtual void atomic(Target dest, const Atomic& atomic, void* fetched,
                        Completion completion) = 0;
    // Applies `signals`, on the same PE, after the data has arrived.
    virtual void put_signal(Target dest, const void* source, std::size_t size, Signals signals,
                            Completion completion) = 0;

    // Only these two take a GPU's memory as the local buffer. They are false, and have done
    // nothing, unless the network card can use it where it lies.
    virtual bool put_from_gpu(Target /*dest*/, Buffer /*source*/, std::size_t /*size*/) {
        return false;
    }
    virtual bool get_to_gpu(Buffer /*dest*/, Target /*source*/, std::size_t /*size*/) {
        return false;
    }

    // Where a small operation may go in place of a call above. Null if there is no such thing.
    virtual const isomer_lanes* lanes() const { return nullptr; }

    virtual void fence() = 0;
    virtual void quiet(Scope scope) = 0;
    // 1 begins a batch, and -1 ends it and sends. In a batch, small writes may be held back.
    virtual void batch(int change) = 0;
};

enum class ChannelUse : std::uint8_t {
    shared,     // Any number of threads.
    exclusive,  // One thread, which should contend with no other.
    urgent,     // Peers are waiting for each operation, so none is held back.
    ordered,    // Small writes with fences between them, which only a stream makes cheap.
};

class Transport {
public:
    virtual ~Transport() = default;

    // Channels are quiet before they are destroyed, and are destroyed before the transport.
    virtual std::unique_ptr<Channel> open_channel(ChannelUse use) = 0;

    // For a thread that is waiting: sends what was held back and serves what has arrived.
    // Operations complete without it, only later.
    virtual void poll() = 0;
    // For a thread that is waiting, but mostly asleep: only serves what has arrived.
    virtual void serve_arrivals() = 0;
    // Grows with the messages received. A waiter that sees it move stays awake to serve more.
    virtual std::uint64_t traffic() const = 0;
    // For a thread that expects messages, and will not wait for them. From now on `wake` is called
    // as soon as any arrive while no thread is waiting. It must not block.
    virtual void on_arrivals(std::function<void()> wake) = 0;
    // Whether every write that this PE has issued has reached its target.
    virtual bool settled() = 0;

    // Has the PEs on `pe`'s host flush their streams, as the job is about to end.
    virtual void request_flush(int pe) = 0;

    // Collective over the segment's members, and nobody else: makes its first `size` bytes
    // reachable, unless some member's link refuses them. `all_agree` says whether its argument is
    // true on every member.
    virtual bool extend(memheap::Segment& segment, std::size_t size,
                        FunctionRef<bool(bool)> all_agree) = 0;
    // Forgets the segment's registrations and its peers' keys, so that its number can be used
    // again. Every member has completed its operations on it. Waits for nobody, and may follow
    // `shut_down`.
    virtual void retract(const memheap::Segment& segment) = 0;
    // Collective: completes everything and disconnects.
    virtual void shut_down() = 0;

    // Null unless the job gathers by host.
    virtual const Gateways* gateways() const { return nullptr; }
    virtual std::string description() const = 0;
};

}  // namespace isomer::spml
