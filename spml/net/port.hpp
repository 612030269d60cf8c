// One link worker and its streams, behind one lock. A PE's first port serves every request from
// other PEs; a private context gets a port of its own, which only sends requests.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/backoff.hpp"
#include "base/spin_lock.hpp"
#include "spml/net/alarm.hpp"
#include "spml/net/directory.hpp"
#include "spml/net/inbox.hpp"
#include "spml/net/outbox.hpp"

namespace isomer::spml::net {

struct PortEnvironment {
    int my_pe;
    int n_pes;
    const memheap::SegmentTable& segments;
    Link& link;
    Directory& directory;
    const Alarm& alarm;
};

class Port final : private Receiver {
public:
    Port(const PortEnvironment& environment, std::uint8_t number);
    ~Port() = default;

    const std::string& address() const { return address_; }
    std::uint64_t packets_received() const { return received_.load(std::memory_order_relaxed); }

    // The program's threads take the port with these. The progress thread then stands back, and
    // comes round soon after to finish whatever they leave behind.
    void lock() {
        lock_.lock();
        note_visit();
    }
    bool try_lock() { return lock_.try_lock() && (note_visit(), true); }
    void unlock() { lock_.unlock(); }

    // These need the lock.
    Outbox& outbox() { return outbox_; }
    Stream& stream_to(int pe) {
        Stream* known = to_first_ports_[pe];
        return known != nullptr ? *known : stream_with(pe, 0);
    }
    Endpoint& endpoint_of(Stream& stream);
    RemoteSegment& remote_segment(Stream& stream, unsigned segment);
    void note_native_write(Stream& stream);
    void flush_native(Stream& stream);
    void send_bare(Stream& stream, RecordKind kind);
    void transmit();
    // Serves arrivals once, and says whether there were any.
    bool progress();
    // The same, after sending everything that was held back.
    bool poll();

    // Lets other threads in between polls.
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
    bool settled();
    // Waits until everything sent has been acknowledged.
    void drain();
    // Sends its last acknowledgements, and ignores whatever arrives afterwards.
    void fall_silent();

    // For the progress thread.
    struct Attention {
        enum { again, soon, at_next_tick, when_readable } when;
        int descriptor = -1;
    };
    Attention tend();
    // Sends a probe on each idle stream. Returns a PE that has ignored `patience` calls in a row.
    std::optional<int> check_streams(unsigned patience);

private:
    void note_visit() {
        visited_ = true;
        if (parked_) [[unlikely]] {
            parked_ = false;
            environment_.alarm.ring();
        }
    }
    Stream& stream_with(int pe, std::uint8_t port);
    void receive(Bytes message) noexcept override;

    PortEnvironment environment_;
    SpinLock lock_;
    bool visited_ = false;  // Since the progress thread last came.
    bool parked_ = false;   // The progress thread sleeps until something arrives.
    bool draining_ = false;
    bool silent_ = false;
    std::atomic<std::uint64_t> received_ = 0;
    std::atomic<int> connecting_to_ = -1;
    unsigned checks_spent_connecting_ = 0;
    Outbox outbox_;
    Inbox inbox_;
    std::unique_ptr<Worker> worker_;
    std::string address_;
    std::unordered_map<std::uint64_t, Stream> streams_;
    std::vector<Stream*> to_first_ports_;
    std::vector<Stream*> unflushed_;
};

}  // namespace isomer::spml::net
