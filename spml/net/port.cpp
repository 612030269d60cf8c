#include "spml/net/port.hpp"

#include <algorithm>

namespace isomer::spml::net {

using namespace std::chrono_literals;

void Port::advance(NativeQueue& queue) {
    queue.advance();
    if (!queue.idle()) busy_queues_.insert(&queue);
}

bool Port::progress() {
    bool busy = streams_.worker().progress();
    std::erase_if(busy_queues_, [&](NativeQueue* queue) {
        busy |= queue->advance();
        return queue->idle();
    });
    streams_.transmit();
    streams_.outbox().reclaim();
    return busy;
}

bool Port::poll() {
    streams_.send_held();
    const bool busy = progress();
    note_presence();
    return busy;
}

void Port::serve_arrivals() {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (lock && progress()) note_visit();
}

bool Port::settled() {
    const std::lock_guard lock(lock_);
    return streams_.settled() && busy_queues_.empty();
}

void Port::forget(unsigned segment) {
    const std::lock_guard lock(lock_);
    for (auto& [pe, queue] : queues_) queue.forget(segment);
}

void Port::on_arrivals(std::function<void()> wake) {
    const std::lock_guard lock(lock_);
    wake_ = std::move(wake);
    last_seen_ = {};
    visits_at_last_look_ = visits_;
    if (!listening_) doorbell_.ring();
}

// A program may exit while its other threads go on sending, so only what came before counts.
void Port::drain() {
    const std::lock_guard lock(*this);
    std::vector<Marks<NativeQueue>::Mark> ends;
    ends.reserve(busy_queues_.size());
    for (NativeQueue* queue : busy_queues_)
        ends.emplace_back(queue, queue->complete(queue->queued()));
    for (const auto& end : ends) wait_until([&] { return end.first->retired() >= end.second; });
    for (const auto& end : streams_.drain())
        wait_until([&] { return end.first->acknowledged >= end.second; });
}

void Port::stop_receiving() {
    const std::lock_guard lock(*this);
    streams_.stop_receiving();
    wait_until([&] { return streams_.outbox().idle(); });
}

Port::NextLook Port::look_in(NapPolicy::Waking waking) {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock) {
        listening_ = false;
        naps_.listens_after({.present = true}, waking);
        return {naps_.nap_after({.present = true})};
    }

    const Clock::time_point now = Clock::now();
    visits_ += std::exchange(streams_.lane_entries, 0);  // Each stands for a visit.
    const std::uint64_t visits = visits_ - std::exchange(visits_at_last_look_, visits_);
    const bool visited = visits > 0;
    // A program that visits very often is present, even if this thread has just pre-empted it.
    const bool present =
        now - last_seen_ < naps_.shortest_absence() || visits * 250ns > now - last_look_;
    if (now >= next_acknowledgements_) {
        streams_.inbox().acknowledge(Inbox::Owed::overdue);
        next_acknowledgements_ = now + 10ms;
    }
    if (!visited) {
        for (NativeQueue* queue : busy_queues_) queue->flush();
    }
    const bool sends = now >= next_sending_;
    if (sends) next_sending_ = now + streams_.send_held() * hold_for_each_peer;
    const std::uint64_t received = streams_.packets_received();
    const bool busy = progress();

    NapPolicy::Findings found = {
        .present = present,
        .active = visited || busy,
        .served = streams_.packets_received() != received,
        .unfinished = !sends || !streams_.outbox().idle() || !busy_queues_.empty(),
        .owing = streams_.inbox().owes()};
    if (found.served && wake_) wake_();
    const bool listens = naps_.listens_after(found, waking);
    NextLook next{};
    const bool goes_on = naps_.lingers_after(found, now) || (!present && busy);
    if (listens && !goes_on) {
        next.descriptor = streams_.worker().arm();
        found.unfinished |= next.descriptor < 0;
    }
    next.nap = naps_.nap_after(found);
    if (goes_on) next.nap = {};
    last_look_ = now;
    listening_ = next.descriptor >= 0;
    parked_ = !found.present && next.nap > 500us;
    return next;
}

std::optional<int> Port::check_streams(unsigned most_silent_checks) {
    // A thread that is connecting holds the lock for as long as the peer stays silent.
    std::unique_lock lock(lock_, std::defer_lock);
    for (Backoff backoff; !lock.try_lock(); backoff.pause()) {
        const int pe = streams_.connecting_to();
        if (pe >= 0)
            return checks_spent_connecting_++ >= most_silent_checks ? std::optional(pe)
                                                                    : std::nullopt;
        // The lock's holder is making progress, and waiting here would neglect the other ports.
        if (backoff.sleeping()) return {};
    }
    checks_spent_connecting_ = 0;
    return streams_.check(most_silent_checks);
}

}  // namespace isomer::spml::net
