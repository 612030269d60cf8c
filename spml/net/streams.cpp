#include "spml/net/streams.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace isomer::spml::net {

Streams::Streams(const Surroundings& surroundings, std::uint8_t port)
    : surroundings_(surroundings),
      uses_sockets_(!surroundings.link.traits().offloads_rma),
      outbox_(surroundings.launcher.my_pe(), port),
      inbox_(
          surroundings.segments, outbox_,
          [this](Location at) { return surroundings_.directory.key_at(at); },
          [] { bootstrap::launcher().request_flush(); }),
      worker_(surroundings.link.open_worker(*this)),
      address_(worker_->address()) {
    if (address_.size() > largest_address) {
        fail("the transport's address takes {} bytes and the limit is {}: use fewer devices",
             address_.size(), largest_address);
    }
}

Stream& Streams::with(int pe, std::uint8_t port) {
    Stream& stream = streams_[static_cast<std::uint64_t>(pe) << 8 | port];
    stream.pe = pe;
    return stream;
}

Endpoint& Streams::endpoint_of(Stream& stream) {
    if (!stream.endpoint) [[unlikely]] {
        // Other ports are only ever answered, and their first packet carried their address.
        if (stream.address.empty())
            stream.address = surroundings_.launcher.fetch(stream.pe, surroundings_.addresses);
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

void Streams::transmit() {
    if (!outbox_.has_sealed()) return;
    outbox_.transmit([this](Stream& stream) -> Endpoint& { return endpoint_of(stream); }, address_);
}

void Streams::receive(Bytes message) noexcept {
    if (silent_) return;  // Only acknowledgements can still be under way.
    received_.store(packets_received() + 1, std::memory_order_relaxed);
    PacketHeader header{};
    try {
        header = Reader(message).read<PacketHeader>();
        if (header.pe < 0 || header.pe >= surroundings_.launcher.n_pes())
            fail("there is no such PE");
        inbox_.accept(header.port == 0 ? to(header.pe) : with(header.pe, header.port), message);
    } catch (const Error& error) {
        bootstrap::abort_job(
            fmt::format("refused a message from PE {}: {}", header.pe, error.what()));
    }
}

bool Streams::settled() const {
    return std::ranges::all_of(streams_, [](const auto& entry) {
        return entry.second.acknowledged >= entry.second.last_write;
    });
}

std::vector<Marks<Stream>::Mark> Streams::drain() {
    draining_ = true;
    std::vector<Marks<Stream>::Mark> ends;
    for (auto& [key, stream] : streams_) {
        outbox_.request_answer(stream, stream.written);
        ends.emplace_back(&stream, stream.written);
    }
    return ends;
}

void Streams::fall_silent() {
    silent_ = true;
    inbox_.acknowledge(Inbox::Owed::all);
}

std::optional<int> Streams::check(unsigned patience) {
    for (auto& [key, stream] : streams_) {
        const std::uint64_t heard = stream.acknowledged + stream.applied;
        if (std::exchange(stream.heard_at_last_check, heard) != heard) stream.silent_checks = 0;
        if (stream.acknowledged == stream.written && stream.endpoint && !draining_) {
            outbox_.send_bare(stream, RecordKind::nothing);
        }
        if (stream.acknowledged != stream.written && stream.silent_checks++ >= patience) {
            return stream.pe;
        }
    }
    transmit();
    return {};
}

}  // namespace isomer::spml::net
