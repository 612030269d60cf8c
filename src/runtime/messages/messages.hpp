// Active messages: handlers, flow control and their part in collectives.
//
// A handler never waits for another PE. Its reply always fits, as a request is only taken from its
// ring when the largest frame would fit in the ring back, and every wait takes replies. Its
// requests go to a backlog if they must. A PE whose backlog is large takes no more requests, which
// holds up their senders in turn. If such PEs wait for each other in a circle, a frame that they
// pass on comes back to one of them, which then takes a ring's worth from the last.
//
// A collective runs handlers only until all its members have arrived. So none changes a buffer
// halfway through, and a message that is sent after the call is never handled inside it.
#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "base/spin_lock.hpp"
#include "runtime/job.hpp"
#include "runtime/messages/backlog.hpp"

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

struct Message {
    int handler;
    std::span<const std::uint64_t> arguments;
    std::span<const std::byte> payload;
    std::optional<spml::Location> dest;  // A long one's.
};

class Messages final : public core::Service {
public:
    // Calls a handler in place of this class, so that tools such as the profiler see the call.
    using HandlerWrapper = void (*)(const Handler&, const shmemx_am_message_t*);

    // Collective. A nested init may raise `thread_level` later. `wrapper` may be null.
    Messages(Job& job, const int& thread_level, HandlerWrapper wrapper);
    ~Messages() { job_.self.service = nullptr; }

    // Null until a handler is registered.
    static Messages* of(const core::Self& self) {
        return static_cast<Messages*>(self.service.load(std::memory_order_acquire));
    }
    static void require_outside_handler();

    // Returns the handler's number. No PE may use that before a barrier.
    int add_handler(Handler handler);
    std::size_t handler_count() const { return handler_count_.load(std::memory_order_acquire); }

    // For the inline path. Null if threads may share it.
    const isomer_outbox* outbox() const { return is_threaded() ? nullptr : &outbox_; }

    // Callers have validated the arguments.
    void request(int pe, const Message& message);
    // The PE that this thread may reply to. Throws if there is none.
    static int requester();
    void reply(const Message& message);
    // Returns the number of handlers that ran.
    std::size_t poll();
    void serve_until(FunctionRef<bool()> done, FunctionRef<core::Awaited()> describe) override;
    void serve_in_passing() override;

    // Waits until the members have handled this PE's requests, and it has handled their replies.
    void await_answers(const coll::Group& group);

    // A collective begins with one of these, which run handlers until all members have arrived. It
    // must then sync again. `complete` also has every message between the members handled,
    // and, if they are the whole job, all that those lead to.
    void await_members(coll::Group& group);
    void complete(coll::Group& group);
    // Before the transport shuts down.
    void stop_sending() { rings_.stop_sending(); }
    // As `complete` for all PEs, without waiting. It gives the steps that remain, for any thread.
    std::function<void(coll::Group&)> start_completing();

private:
    using Lock = std::unique_lock<SpinLock>;

    // The handler that this thread is in.
    struct Running {
        enum class State : std::uint8_t { none, request, replied, reply } state;
        int sender;
    };
    [[gnu::tls_model("initial-exec")]] static inline thread_local Running running_ = {};

    static constexpr std::size_t largest_backlog = 1 * MiB;

    bool is_threaded() const { return thread_level_ == SHMEM_THREAD_MULTIPLE; }
    Lock lock_if_threaded();
    Backlog& backlog(RingKind ring) { return backlogs_[static_cast<std::size_t>(ring)]; }
    bool is_blocked() { return backlog(RingKind::requests).size() > largest_backlog; }
    bool can_reply_to(int pe);

    void send(int pe, RingKind ring, const Message& message);
    void send(int pe, RingKind ring, Outgoing frame);
    void await_departure(Lock& lock, int pe);
    void probe(const coll::Group& group);
    bool is_answered() const { return !probe_wanted_ && probes_out_ == 0; }
    using Relays = std::array<std::uint64_t, generations>;
    Relays relays() const;
    std::uint64_t end_generation();
    void await_relays(coll::Group& group, std::uint64_t generation, Relays probed,
                      FunctionRef<void()> probe_again);

    void serve();
    bool visit(int writer);
    std::byte* take(int writer, RingKind ring, std::byte* frame, const std::byte* end);
    std::byte* take_from(int pe, RingKind ring, std::byte* frame, const std::byte* end);
    std::byte* take_alike(int pe, RingKind ring, std::byte* frame, const std::byte* end);
    void take_unusual(int pe, RingKind ring, std::byte* frame);
    void with_handler(int pe, RingKind ring, FrameHeader header, auto use);
    void pass_on_blocked(std::uint64_t first_pe, std::size_t hops);

    Job& job_;
    const int& thread_level_;
    HandlerWrapper wrapper_;
    Rings rings_;
    isomer_outbox outbox_;
    std::array<Backlog, 2> backlogs_ = {Backlog(RingKind::requests), Backlog(RingKind::replies)};
    bool threads_could_be_in_collectives_;
    SpinLock lock_;
    std::vector<Handler> handlers_;
    std::atomic<std::size_t> handler_count_ = 0;
    std::vector<std::uint8_t> unprobed_;  // By PE: it has had a request since the last probe.
    std::atomic<std::size_t> probes_out_ = 0;
    std::atomic<bool> probe_wanted_ = false;  // By a thread that may not send one.
    std::uint64_t generation_ = 0;
    // By generation: rises with a handler's request, if that is the first of a call of `serve`.
    std::array<std::atomic<std::uint64_t>, generations> relays_{};
    std::atomic<bool> knows_of_relays_ = false;  // Its own, or those of a PE that it has probed.

    std::map<std::pair<int, RingKind>, std::vector<std::byte>> parts_;  // Of unfinished messages.
    std::set<int> refused_;        // Writers whose requests were left in their rings.
    bool must_ask_again_ = false;  // Whether there is room to take the next request.
    bool closes_a_circle_ = false;
    std::chrono::steady_clock::time_point next_look_for_a_circle_;
    std::uint64_t steps_ = 0;          // Rises whenever a frame is taken, or leaves a backlog.
    std::uint64_t lone_requests_ = 0;  // Those that found their cursor closed.
    std::uint64_t handlers_run_ = 0;
};

}  // namespace isomer::runtime
