#include "spml/net/packet_streams.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "spml/net/lanes.hpp"

namespace isomer::spml::net {

PacketStreams::PacketStreams(const SharedByPorts& shared, std::uint8_t port)
    : shared_(shared),
      uses_sockets_(!shared.link.traits().offloads_rma),
      outbox_(shared.launcher.my_pe(), port, shared.secret),
      inbox_(
          shared.segments, outbox_,
          [this](Location at) { return shared_.registered_memory.key_at(at); },
          [] { bootstrap::launcher().request_flush(); }),
      worker_(shared.link.open_worker(*this)),
      address_(worker_->address()) {
    if (address_.size() > largest_address) {
        fail("the transport's address takes {} bytes and the limit is {}: use fewer devices",
             address_.size(), largest_address);
    }
}

PacketStream& PacketStreams::with(int pe, std::uint8_t port) {
    PacketStream& stream = streams_[static_cast<std::uint64_t>(pe) << 8 | port];
    stream.pe = pe;
    return stream;
}

Endpoint& PacketStreams::endpoint_of(PacketStream& stream) {
    if (!stream.endpoint) [[unlikely]] {
        // Other ports are only ever answered, and their first packet carried their address.
        if (stream.address.empty())
            stream.address = shared_.launcher.fetch(stream.pe, shared_.addresses);
        if (uses_sockets_) require_room_to_connect();
        try {
            connecting_to_ = stream.pe;
            stream.endpoint = worker_->connect(stream.address);
            connecting_to_ = -1;
        } catch (const std::exception& error) {
            fail_unless_ended(fmt::format("PE {} is out of reach: {}", stream.pe, error.what()));
        }
    }
    return *stream.endpoint;
}

void PacketStreams::transmit() {
    if (!outbox_.has_sealed()) return;
    outbox_.transmit([this](PacketStream& stream) -> Endpoint& { return endpoint_of(stream); },
                     address_);
}

// Backwards, as one may leave the list.
void PacketStreams::flush_lanes() {
    for (std::size_t i = lanes_in_use.size(); i-- > 0;) lanes_in_use[i]->flush();
}

void PacketStreams::receive(Bytes message) noexcept {
    if (stopped_receiving_) return;  // Only acknowledgements can still be under way.
    // A link does not say which connection a message came by, so each shows the secret. A
    // stranger's is dropped in silence: an error would let anybody end the job.
    PacketHeader header{};
    if (message.size() < sizeof header) return;
    std::memcpy(&header, message.data(), sizeof header);
    if (header.secret != shared_.secret) return;
    received_.store(packets_received() + 1, std::memory_order_relaxed);
    try {
        if (header.pe < 0 || header.pe >= shared_.launcher.n_pes()) fail("there is no such PE");
        inbox_.accept(header.port == 0 ? to(header.pe) : with(header.pe, header.port), message);
    } catch (const Error& error) {
        bootstrap::abort_job(
            fmt::format("refused a message from PE {}: {}", header.pe, error.what()));
    }
}

bool PacketStreams::settled() {
    flush_lanes();
    return std::ranges::all_of(streams_, [](const auto& entry) {
        return entry.second.acknowledged >= entry.second.last_write;
    });
}

std::vector<Marks<PacketStream>::Mark> PacketStreams::drain() {
    draining_ = true;
    flush_lanes();
    std::vector<Marks<PacketStream>::Mark> ends;
    for (auto& [key, stream] : streams_) {
        outbox_.request_answer(stream, stream.written);
        ends.emplace_back(&stream, stream.written);
    }
    return ends;
}

void PacketStreams::stop_receiving() {
    stopped_receiving_ = true;
    inbox_.acknowledge(Inbox::Owed::all);
}

std::optional<int> PacketStreams::check(unsigned most_silent_checks) {
    for (auto& [key, stream] : streams_) {
        const std::uint64_t heard = stream.acknowledged + stream.applied;
        if (std::exchange(stream.heard_at_last_check, heard) != heard) stream.silent_checks = 0;
        if (stream.acknowledged == stream.written && stream.endpoint && !draining_) {
            outbox_.send_bare(stream, RecordKind::nothing);
        }
        if (stream.acknowledged != stream.written && stream.silent_checks++ >= most_silent_checks) {
            return stream.pe;
        }
    }
    transmit();
    return {};
}

}  // namespace isomer::spml::net
