// What the library asks of anything that is not a plain load or store.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "spml/operation.hpp"

namespace isomer::spml {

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
    // Applies `update` to `signal`, on the same PE, after the data has arrived.
    virtual void put_signal(Target dest, const void* source, std::size_t size, Location signal,
                            const Atomic& update, Completion completion) = 0;
    // A put and then its notice, which may be left to a later call that continues the data.
    virtual void put_to_queue(Target dest, const void* source, std::size_t size,
                              const QueueNotice& notice) {
        put_signal(dest, source, size, notice.tail, notice.set_tail(), Completion::on_return);
        fence();
        atomic({dest.pe, notice.doorbell}, notice.ring(), nullptr, Completion::on_return);
    }

    virtual void fence() = 0;
    virtual void quiet() = 0;
    virtual void quiet(int pe) = 0;
    // A quiet that need not wait for writes to `pe` which no urgent channel could overtake.
    virtual void quiet_ahead_of(int /*pe*/) { quiet(); }
    // A quiet is sure to follow, so small writes may wait for it.
    virtual void expect_quiet() {}
    // While on, small operations may wait for company. Turning it off sends them.
    virtual void set_batching(bool batching) = 0;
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
    // Grows with the messages received. A waiter that sees it move stays awake to serve more.
    virtual std::uint64_t traffic() const = 0;
    // Whether every write that this PE has issued has reached its target.
    virtual bool settled() = 0;

    // Has the PEs on `pe`'s host flush their streams, as the job is about to end.
    virtual void request_flush(int pe) = 0;

    // Collective: the heap has grown, and nobody has used the new part yet.
    virtual void heap_grew() = 0;
    // Collective: completes everything and disconnects.
    virtual void shut_down() = 0;

    virtual std::string description() const = 0;
};

}  // namespace isomer::spml
