// A port's side of the packed protocol: its streams, and the connections that carry them.
#pragma once

#include <atomic>
#include <optional>
#include <unordered_map>

#include "bootstrap/launcher.hpp"
#include "spml/gateways.hpp"
#include "spml/net/inbox.hpp"
#include "spml/net/marks.hpp"
#include "spml/net/registered_memory.hpp"

namespace isomer::spml::net {

class Lanes;

// What every port of a PE shares.
struct SharedByPorts {
    bootstrap::Launcher& launcher;
    const memheap::SegmentTable& segments;
    Link& link;
    RegisteredMemory& registered_memory;
    const std::string& addresses;  // The name by which the launcher has each PE's address.
    std::uint64_t secret;
    const Gateways* gateways;  // Null unless the job gathers by host.
    std::size_t direct_peers;  // A channel's first this many do not go through those.
};

// One thread at a time, except where it says so.
class PacketStreams final : private Receiver {
public:
    PacketStreams(const SharedByPorts& shared, std::uint8_t port);
    ~PacketStreams() = default;

    Worker& worker() { return *worker_; }
    const std::string& address() const { return address_; }
    Outbox& outbox() { return outbox_; }
    Inbox& inbox() { return inbox_; }

    // The stream to a PE's first port.
    PacketStream& to(int pe) {
        PacketStream*& recent = recent_[static_cast<unsigned>(pe) % recent_.size()];
        if (recent == nullptr || recent->pe != pe) [[unlikely]] {
            recent = &with(pe, 0);
        }
        return *recent;
    }
    Endpoint& endpoint_of(PacketStream& stream);

    // Hands the sealed packets to the link.
    void transmit();
    // The same, for everything that was held back. Says how many peers were in use.
    std::size_t send_held() {
        flush_lanes();
        const std::size_t peers = outbox_.peers_since_pause();
        outbox_.seal_all();
        transmit();
        return peers;
    }

    // Whether every write has been acknowledged.
    bool settled();
    // Asks for the last acknowledgements, and gives the positions that they will reach.
    std::vector<Marks<PacketStream>::Mark> drain();
    // Acknowledges what has arrived, and ignores whatever arrives afterwards.
    void stop_receiving();
    // Probes each idle stream. Returns a PE that has been silent for that many calls in a row.
    std::optional<int> check(unsigned most_silent_checks);

    std::vector<Lanes*> lanes_in_use;  // They list themselves.
    std::uint64_t lane_entries = 0;    // Drained since the port last took the count.

    // Any thread may use these three.
    std::atomic<std::uint64_t> fences = 0;
    std::uint64_t packets_received() const { return received_.load(std::memory_order_relaxed); }
    int connecting_to() const { return connecting_to_; }  // -1 for nobody.

private:
    void flush_lanes();
    PacketStream& with(int pe, std::uint8_t port);
    void receive(Bytes message) noexcept override;

    SharedByPorts shared_;
    bool uses_sockets_;
    bool draining_ = false;
    bool stopped_receiving_ = false;
    std::atomic<std::uint64_t> received_ = 0;
    std::atomic<int> connecting_to_ = -1;
    Outbox outbox_;
    Inbox inbox_;
    std::unique_ptr<Worker> worker_;
    std::string address_;
    std::unordered_map<std::uint64_t, PacketStream> streams_;
    std::array<PacketStream*, 1024> recent_{};  // A cache for `to`.
};

}  // namespace isomer::spml::net
