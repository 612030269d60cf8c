// Starts a worker's outgoing work from bounded pools, and queues what cannot start yet.
//
// A small put is injected and a medium one is copied to a bounce buffer, so both free their source
// at once. Anything larger goes from where it lies.
#pragma once

#include <deque>
#include <list>
#include <vector>

#include "spml/ofi/transfer.hpp"

namespace isomer::spml::ofi {

struct Peer {
    fi_addr_t address;
    // Each peer has its own queue, so one that is still connecting holds up no other.
    Transfer* refused = nullptr;  // Ready, but the provider said -FI_EAGAIN.
    std::list<Request> queued;

    // Puts, gets and atomics. They complete in any order.
    std::uint64_t requested = 0;
    std::size_t unfinished = 0;
    struct Flush {
        std::uint64_t before;  // It waits for the requests numbered below this.
        std::size_t unfinished;
        Pending* pending;
    };
    std::vector<Flush> flushes;

    bool blocked() const { return refused != nullptr || !queued.empty(); }
};

class Sender {
public:
    explicit Sender(Device& device);

    Peer& add_peer(std::string_view address);
    void send(Peer& peer, const MessageParts& parts, Pending& pending);
    // A put, get or atomic of any size.
    void access(Peer& peer, Request request);
    static void flush(Peer& peer, Pending& pending);

    void finish(Transfer& transfer);
    bool blocked() const { return !blocked_.empty(); }
    // Starts what it can of the queued work, and says whether there was any.
    bool retry();

private:
    bool inject(const Peer& peer, const MessageParts& parts, std::size_t size);
    void submit(Peer& peer, const Request& request);
    bool resume(Peer& peer);
    Transfer& prepare(Peer& peer, const Request& request);
    void stage_data(Transfer& transfer);
    bool post(Transfer& transfer);

    Device& device_;
    const fi_tx_attr& limits_;
    std::deque<Peer> peers_;
    std::vector<Peer*> blocked_;
    std::vector<Transfer> transfers_;
    std::vector<Transfer*> spare_transfers_;
    LocalMemory pool_;  // The bounce buffers, and then each transfer's AtomicWords.
    std::vector<std::byte*> spare_bounces_;
};

}  // namespace isomer::spml::ofi
