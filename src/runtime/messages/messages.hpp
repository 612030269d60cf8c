// Active messages: handlers, flow control and the collective quiet.
//
// A request is only taken from its ring when the largest reply would fit in the ring back, so a
// handler never waits for another PE's program. Replies need nothing, and every wait serves them,
// so a flood cannot deadlock.
#pragma once

#include <mutex>
#include <vector>

#include "base/spin_lock.hpp"
#include "runtime/job.hpp"
#include "runtime/messages/frame.hpp"

namespace isomer::runtime {

// One of the two functions is null.
struct Handler {
    shmemx_am_handler_t plain = nullptr;
    shmemx_am_user_handler_t with_user = nullptr;
    void* user = nullptr;

    void operator()(const shmemx_am_message_t* message) const {
        plain != nullptr ? plain(message) : with_user(message, user);
    }
};

class Messages {
public:
    // Calls a handler, for those who watch them.
    using Escort = void (*)(const Handler&, const shmemx_am_message_t*);

    // A nested init may raise `thread_level` later. `escort` may be null.
    Messages(Job& job, const int& thread_level, Escort escort);

    // Collective. Returns the handler's number.
    int add_handler(Handler handler);
    std::size_t handler_count() const { return handler_count_.load(std::memory_order_acquire); }

    // Callers have validated the arguments.
    void request(int pe, const Outgoing& message);
    // The PE that this thread may reply to. Throws if there is none.
    static int requester();
    void reply(const Outgoing& message);
    // Returns the number of handlers that ran.
    std::size_t poll();
    // Collective.
    void quiet();

private:
    using Lock = std::unique_lock<SpinLock>;

    Lock enter();
    void send(int pe, Lane lane, const Outgoing& message);
    void await_room(Lock& lock, int pe, std::size_t size);
    void serve();
    std::size_t take(int pe, Lane lane, std::byte* frame);
    void run_handler(int pe, Lane lane, FrameHeader header, std::byte* frame);
    void await_own_requests();
    template <class Condition, class Describe>
    void serve_until(Lock& lock, Condition done, Describe describe);

    Job& job_;
    const int& thread_level_;
    Escort escort_;
    Rings rings_;
    coll::Group everyone_;  // It serves while it waits.
    SpinLock lock_;
    std::vector<Handler> handlers_;
    std::atomic<std::size_t> handler_count_ = 0;
    std::vector<std::uint8_t> unprobed_;  // By PE: it has had a request since the last probe.
    std::size_t probes_out_ = 0;
    std::uint64_t requests_sent_ = 0;
    std::uint64_t frames_taken_ = 0;
    std::uint64_t handlers_run_ = 0;
};

}  // namespace isomer::runtime
