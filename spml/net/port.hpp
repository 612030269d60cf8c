// One link worker behind one lock, which the program's threads and the progress thread take turns
// to drive. A PE's first port serves every request from other PEs; a private context gets a port of
// its own, which only sends requests.
#pragma once

#include <mutex>
#include <unordered_set>

#include "base/backoff.hpp"
#include "base/doorbell.hpp"
#include "base/spin_lock.hpp"
#include "spml/net/nap_policy.hpp"
#include "spml/net/native_queue.hpp"

namespace isomer::spml::net {

class Port {
public:
    Port(const SharedByPorts& shared, const Doorbell& doorbell, std::uint8_t number)
        : shared_(shared), doorbell_(doorbell), streams_(shared, number) {}

    const SharedByPorts& shared() const { return shared_; }

    // The program's threads take the port with these, which counts as a visit. The progress thread
    // looks soon after, to finish whatever they leave behind.
    void lock() {
        lock_.lock();
        note_visit();
    }
    bool try_lock() { return lock_.try_lock() && (note_visit(), true); }
    void unlock() { lock_.unlock(); }

    // These need the lock.
    PacketStreams& streams() { return streams_; }
    NativeQueue& queue_to(int pe) {
        return queues_.try_emplace(pe, shared_, streams_, pe).first->second;
    }
    // Starts what has been queued, now or as the link makes room.
    void advance(NativeQueue& queue);
    // Serves arrivals once, and says whether anything happened.
    bool progress();
    // The same, after sending everything that was held back.
    bool poll();
    // The progress thread leaves the port to a program that it has lately seen here.
    void note_presence() { last_seen_ = Clock::now(); }

    // Lets other threads in between polls. So that none starves, `done` must not be something that
    // another's traffic can undo.
    template <class Condition>
    void wait_until(Condition done) {
        Backoff backoff(network_look_cost);
        while (!done()) {
            const bool busy = poll();
            unlock();
            if (busy) {
                backoff.restart();
            } else {
                backoff.pause();
            }
            lock();
        }
    }

    // These take the lock themselves.
    // For a thread that is about to sleep. Unless it finds work it does not count as a visit, so
    // the progress thread keeps listening.
    void serve_arrivals();
    bool settled();
    void forget(unsigned segment);
    // `wake` is called whenever the progress thread has received something.
    void on_arrivals(std::function<void()> wake);
    // Waits until everything sent so far has been acknowledged.
    void drain();
    // Sends its last acknowledgements, and ignores whatever arrives afterwards.
    void stop_receiving();

    // The progress thread looks in again after `nap`, or when `descriptor` is readable.
    struct NextLook {
        Clock::duration nap;
        int descriptor = -1;
    };
    NextLook look_in(NapPolicy::Waking waking);
    // As PacketStreams::check.
    std::optional<int> check_streams(unsigned most_silent_checks);

private:
    void note_visit() {
        // Reading the clock at every visit would slow a stream of small puts.
        if (++visits_ % 128 == 0) note_presence();
        if (std::exchange(parked_, false)) [[unlikely]] {
            doorbell_.ring();
        }
    }

    SharedByPorts shared_;
    const Doorbell& doorbell_;
    SpinLock lock_;
    std::uint64_t visits_ = 0;
    std::uint64_t visits_at_last_look_ = 0;
    Clock::time_point last_seen_;  // When the program was last known to be in the library.
    Clock::time_point last_look_;
    Clock::time_point next_acknowledgements_;
    Clock::time_point next_sending_;       // Of what the program has left behind.
    bool parked_ = false;                  // The progress thread is in a long nap.
    std::atomic<bool> listening_ = false;  // It sleeps on the link's descriptor.
    std::function<void()> wake_;
    NapPolicy naps_;
    unsigned checks_spent_connecting_ = 0;
    PacketStreams streams_;
    std::unordered_map<int, NativeQueue> queues_;
    std::unordered_set<NativeQueue*> busy_queues_;
};

}  // namespace isomer::spml::net
