#include "runtime/messages/messages.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"
#include "core/wait.hpp"
#include "spml/gpu/local_buffers.hpp"

namespace isomer::runtime {
namespace {

core::Awaited awaiting_polls_by(std::string_view who) {
    return {fmt::format("{} to handle active messages, by polling or waiting", who)};
}

// Collective.
bool may_have_other_callers(Job& job) {
    return job.roster.concurrent_threads &&
           job.world().highest(program_thread_count() > 1 ? 1 : 0) != 0;
}

}  // namespace

Messages::Messages(Job& job, const int& thread_level, HandlerWrapper wrapper)
    : job_(job),
      thread_level_(thread_level),
      wrapper_(wrapper),
      rings_(job.self.paths, job.self.n_pes, job.roster.control.rings),
      outbox_{rings_.plain_cursors(), 0, 0},
      threads_could_be_in_collectives_(may_have_other_callers(job)),
      unprobed_(job.self.n_pes) {
    job.self.service = this;
}

void Messages::require_outside_handler() {
    if (running_.state != Running::State::none)
        fail("called in a handler, which must not poll, or wait for another PE");
}

int Messages::add_handler(Handler handler) {
    const Lock lock = lock_if_threaded();
    handlers_.push_back(handler);
    outbox_.handlers = handlers_.size();
    return static_cast<int>(handler_count_++);
}

void Messages::request(int pe, const Message& message) {
    if (running_.state != Running::State::none) {
        // `serve` has closed the inline path, so that its handlers' first request comes here.
        if (outbox_.handlers == 0) {
            outbox_.handlers = handlers_.size();
            knows_of_relays_ = true;
            ++relays_[outbox_.generation];
        }
        unprobed_[pe] = 1;
        return send(pe, RingKind::requests, message);
    }
    Lock lock = lock_if_threaded();
    const std::size_t size =
        std::min(Rings::largest_frame, 2 * sizeof(FrameHeader) + message.arguments.size_bytes() +
                                           message.payload.size() + sizeof(Delivery));
    const int stop = rings_.first_stop(pe);
    const isomer_cursor& cursor = rings_.cursor(stop, RingKind::requests);
    const bool begins_batch = isomer_has_room(&cursor, size) == 0;
    // A PE that only sends still serves the others: after a batch, or after many lone requests.
    if (begins_batch &&
        (__atomic_load_n(&cursor.limit, __ATOMIC_RELAXED) != 0 || ++lone_requests_ % 128 == 0)) {
        spml::Transport* const transport = job_.self.paths.transport;
        if (transport != nullptr) transport->poll();
        serve();
        if (transport != nullptr) transport->poll();
    }
    unprobed_[pe] = 1;
    send(pe, RingKind::requests, message);
    if (backlog(RingKind::requests).has_frames_for(stop) || (begins_batch && is_blocked()))
        await_departure(lock, stop);
}

int Messages::requester() {
    switch (running_.state) {
        case Running::State::none:
            fail("called outside a handler: only a request's handler replies");
        case Running::State::reply: fail("called in a reply's handler: only a request has a reply");
        case Running::State::replied:
            fail("this handler has already replied: the most is one reply");
        case Running::State::request: break;
    }
    return running_.sender;
}

void Messages::reply(const Message& message) {
    const int pe = requester();
    running_.state = Running::State::replied;
    must_ask_again_ = true;
    send(pe, RingKind::replies, message);
}

std::size_t Messages::poll() {
    Lock lock = lock_if_threaded();
    const std::uint64_t before = handlers_run_;
    serve();
    rings_.flush();
    const std::size_t count = handlers_run_ - before;
    lock = {};
    // Either way, requests and replies that were held back leave now.
    if (count == 0) {
        core::after_idle_poll(job_.self);
    } else if (spml::Transport* transport = job_.self.paths.transport) {
        transport->poll();
    }
    return count;
}

// Other threads get their turn between looks. Each frame starts a new wait, so that a busy PE does
// not fall asleep, or pass for one that is stuck.
void Messages::serve_until(FunctionRef<bool()> done, FunctionRef<core::Awaited()> describe) {
    require_outside_handler();
    bool is_done = false;
    const auto look = [&] {
        is_done = done();
        if (is_done) return true;
        const Lock lock = lock_if_threaded();
        const std::uint64_t before = steps_;
        serve();
        rings_.flush();
        return steps_ != before;
    };
    while (!is_done) core::wait_until(job_.self, look, describe);
}

void Messages::serve_in_passing() {
    if (running_.state != Running::State::none) return;
    const Lock lock = lock_if_threaded();
    serve();
    rings_.flush();
}

// Sends one to each member that has had a request since its last. The echo shows that those have
// been handled. A closed cursor brings the next request to `request`, which notes it.
void Messages::probe(const coll::Group& group) {
    for (int rank = 0; rank < group.size(); ++rank) {
        const int pe = group.members().pe(rank);
        if (std::exchange(unprobed_[pe], 0) == 0) continue;
        ++probes_out_;
        send(pe, RingKind::requests, Outgoing{{FrameKind::probe, 0, 0, 0}});
        Rings::close(rings_.plain_cursors()[pe]);
    }
    rings_.flush();
}

void Messages::await_answers(const coll::Group& group) {
    {
        const Lock lock = lock_if_threaded();
        probe(group);
    }
    serve_until([&] { return is_answered(); },
                [] { return awaiting_polls_by("the targets of its requests"); });
}

// All members must take this extra sync, or none. If other threads could be in a team's collective
// when the first handler was registered, its members may disagree on that. So such a team has no
// extra sync, and runs handlers in the collective's own steps.
void Messages::await_members(coll::Group& group) {
    require_outside_handler();
    group.set_serving(true);
    if (threads_could_be_in_collectives_ && &group != &job_.world()) return;
    group.highest(0);  // The same step as `complete` takes, so that --check can report a mismatch.
    group.set_serving(false);
}

void Messages::complete(coll::Group& group) {
    if (&group == &job_.world() ||
        (group.size() == job_.self.n_pes && !threads_could_be_in_collectives_)) {
        const std::uint64_t generation = end_generation();
        const Relays probed = relays();
        await_answers(group);
        group.set_serving(true);
        await_relays(group, generation, probed, [&] { await_answers(group); });
        group.set_serving(false);
    } else {
        await_answers(group);
        await_members(group);
    }
    rings_.route().complete();
}

std::function<void(coll::Group&)> Messages::start_completing() {
    const std::uint64_t generation = end_generation();
    const Lock lock = lock_if_threaded();
    const Relays probed = relays();
    probe(job_.world());
    return [this, generation, probed](coll::Group& group) {
        const auto await_echoes = [&] { group.await([&] { return is_answered(); }); };
        await_echoes();
        await_relays(group, generation, probed, [&] {
            probe_wanted_ = true;
            await_echoes();
        });
    };
}

Messages::Relays Messages::relays() const {
    Relays counts;
    std::ranges::copy(relays_, counts.begin());
    return counts;
}

std::uint64_t Messages::end_generation() {
    const Lock lock = lock_if_threaded();
    outbox_.generation = (generation_ + 1) % generations;
    return generation_++;
}

// Once the PEs have met, all that they probed has been handled. So nothing is left if no handler
// has sent a request since its PE's probes. A job whose handlers never have is spared that
// question. PEs may have begun their barriers in different orders, so the latest generation counts.
void Messages::await_relays(coll::Group& group, std::uint64_t generation, Relays probed,
                            FunctionRef<void()> probe_again) {
    const std::uint64_t end = group.highest(knows_of_relays_ ? generation + 1 : 0);
    const auto has_relayed = [&] {
        bool any = false;
        for (std::uint64_t each = end - generations / 2; each != end; ++each)
            any = any || relays_[each % generations] != probed[each % generations];
        return any;
    };
    while (end != 0 && group.highest(has_relayed() ? 1 : 0) != 0) {
        probed = relays();
        probe_again();
        group.sync();
    }
}

inline Messages::Lock Messages::lock_if_threaded() {
    require_outside_handler();
    return is_threaded() ? Lock(lock_) : Lock();
}

void Messages::send(int pe, RingKind ring, const Message& message) {
    const auto frame = [&](FrameKind kind, std::span<const std::byte> body) {
        return Outgoing{{kind, static_cast<std::uint64_t>(message.handler),
                         message.arguments.size(), body.size(), outbox_.generation},
                        message.arguments.data(),
                        body.data()};
    };
    std::span<const std::byte> rest = message.payload;
    if (message.dest) {
        rings_.route().put({pe, *message.dest}, spml::gpu::classify(job_.segments, rest.data()),
                           rest.size());
        // A relayed frame goes by another stream.
        rings_.first_stop(pe) != pe ? rings_.route().complete({spml::Scope::one_pe, pe})
                                    : rings_.route().fence();
        const Delivery delivery = {*message.dest, rest.size()};
        return send(pe, ring, frame(FrameKind::delivered, std::as_bytes(std::span(&delivery, 1))));
    }
    const FrameKind last =
        rest.size() > SHMEMX_AM_MAX_MEDIUM ? FrameKind::last_part : FrameKind::carried;
    for (; rest.size() > SHMEMX_AM_MAX_MEDIUM; rest = rest.subspan(SHMEMX_AM_MAX_MEDIUM))
        send(pe, ring,
             Outgoing{{FrameKind::part, 0, 0, SHMEMX_AM_MAX_MEDIUM}, nullptr, rest.data()});
    send(pe, ring, frame(last, rest));
}

void Messages::send(int pe, RingKind ring, Outgoing frame) {
    if (rings_.is_relayed(pe))
        frame.addressee = frame.header.kind() == FrameKind::blocked ? Relay::to_obstacle : pe;
    backlog(ring).send(rings_, rings_.first_stop(pe), frame);
    must_ask_again_ |= is_blocked();
}

// The program's request takes its turn behind the handlers', and then the program is held up.
void Messages::await_departure(Lock& lock, int pe) {
    const isomer_cursor& cursor = rings_.cursor(pe, RingKind::requests);
    const std::uint64_t end = cursor.written + backlog(RingKind::requests).size_for(pe);
    const int awaited = cursor.written < end ? pe : backlog(RingKind::requests).main_target();
    lock = {};
    serve_until(
        [&] {
            const Lock looking = lock_if_threaded();
            return cursor.written >= end && !is_blocked();
        },
        [&] {
            return awaiting_polls_by(fmt::format(
                "{}PE {}", rings_.is_relayed(awaited) ? "a PE on the host of " : "", awaited));
        });
}

}  // namespace isomer::runtime
