#include "spml/net/port.hpp"

#include <algorithm>

#include "bootstrap/launcher.hpp"

namespace isomer::spml::net {

Port::Port(const PortEnvironment& environment, std::uint8_t number)
    : environment_(environment),
      outbox_(environment.my_pe, environment.n_pes, number),
      inbox_(environment.segments, outbox_, [] { bootstrap::launcher().request_flush(); }),
      worker_(environment.link.open_worker(*this)),
      address_(worker_->address()),
      to_first_ports_(environment.n_pes) {
    if (address_.size() > largest_address) {
        fail("the transport's address takes {} bytes and the limit is {}: use fewer devices",
             address_.size(), largest_address);
    }
}

Stream& Port::stream_with(int pe, std::uint8_t port) {
    const auto [entry, added] = streams_.try_emplace(static_cast<std::uint64_t>(pe) << 8 | port);
    Stream& stream = entry->second;
    if (added) {
        stream.pe = stream.native.operations.pe = stream.native.flushes.pe = pe;
        stream.port = port;
        if (port == 0) to_first_ports_[pe] = &stream;
    }
    return stream;
}

Endpoint& Port::endpoint_of(Stream& stream) {
    if (!stream.endpoint) [[unlikely]] {
        // Other ports are only ever answered, and their first packet carried their address.
        if (stream.address.empty()) stream.address = environment_.directory.address_of(stream.pe);
        try {
            connecting_to_ = stream.pe;
            stream.endpoint = worker_->connect(stream.address);
            connecting_to_ = -1;
        } catch (const std::exception& error) {
            fail("PE {} is out of reach: {}", stream.pe, error.what());
        }
    }
    return *stream.endpoint;
}

RemoteSegment& Port::remote_segment(Stream& stream, unsigned segment) {
    NativeState& native = stream.native;
    native.segments.resize(environment_.segments.all().size());
    NativeState::Access& access = native.segments[segment];
    const unsigned generation = environment_.directory.generation();
    if (!access.remote || access.generation != generation) {
        if (access.remote) native.superseded.push_back(std::move(access.remote));
        access = {endpoint_of(stream).unpack(environment_.directory.key_of(stream.pe, segment)),
                  generation};
    }
    return *access.remote;
}

void Port::note_native_write(Stream& stream) {
    stream.native.unflushed = true;
    if (!std::exchange(stream.native.listed, true)) unflushed_.push_back(&stream);
}

void Port::flush_native(Stream& stream) {
    if (std::exchange(stream.native.unflushed, false))
        stream.endpoint->flush(stream.native.flushes);
}

void Port::send_bare(Stream& stream, RecordKind kind) {
    write(outbox_.append(stream, sizeof(Record)), Record{kind});
    outbox_.seal(stream);
    transmit();
}

void Port::transmit() {
    if (!outbox_.has_sealed()) return;
    outbox_.transmit([this](Stream& stream) -> Endpoint& { return endpoint_of(stream); }, address_);
}

bool Port::progress() {
    const bool busy = worker_->progress();
    transmit();
    outbox_.reclaim();
    return busy;
}

bool Port::poll() {
    outbox_.seal_all();
    transmit();
    return progress();
}

void Port::receive(Bytes message) noexcept {
    if (silent_) return;  // Only acknowledgements can still be under way.
    received_.store(packets_received() + 1, std::memory_order_relaxed);
    PacketHeader header{};
    try {
        header = Reader(message).read<PacketHeader>();
        if (header.pe < 0 || header.pe >= environment_.n_pes) fail("there is no such PE");
        inbox_.accept(header.port == 0 ? stream_to(header.pe) : stream_with(header.pe, header.port),
                      message);
    } catch (const Error& error) {
        bootstrap::abort_job(
            fmt::format("refused a message from PE {}: {}", header.pe, error.what()));
    }
}

bool Port::settled() {
    const std::lock_guard lock(lock_);
    return std::ranges::all_of(streams_, [](const auto& entry) {
        return entry.second.acknowledged >= entry.second.last_write && entry.second.native.idle();
    });
}

void Port::drain() {
    const std::lock_guard lock(*this);
    draining_ = true;
    wait_until([&] {
        return outbox_.idle() && std::ranges::all_of(streams_, [](const auto& entry) {
                   const Stream& stream = entry.second;
                   return stream.acknowledged == stream.written && stream.native.idle();
               });
    });
}

void Port::fall_silent() {
    const std::lock_guard lock(*this);
    silent_ = true;
    inbox_.acknowledge_all();
    wait_until([&] { return outbox_.idle(); });
}

Port::Attention Port::tend() {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock) return {Attention::at_next_tick};

    parked_ = false;
    outbox_.seal_all();
    inbox_.acknowledge_all();
    transmit();
    for (Stream* stream : unflushed_) {
        flush_native(*stream);
        stream->native.listed = false;
    }
    unflushed_.clear();

    const bool busy = progress();
    if (std::exchange(visited_, false)) return {Attention::at_next_tick};
    if (busy) return {Attention::again};
    const int descriptor = worker_->arm();
    parked_ = descriptor >= 0;
    return {parked_ ? Attention::when_readable : Attention::soon, descriptor};
}

std::optional<int> Port::check_streams(unsigned patience) {
    // A thread that is connecting holds the lock for as long as the peer stays silent.
    std::unique_lock lock(lock_, std::defer_lock);
    for (Backoff backoff; !lock.try_lock(); backoff.pause()) {
        const int pe = connecting_to_;
        if (pe >= 0)
            return checks_spent_connecting_++ >= patience ? std::optional(pe) : std::nullopt;
    }
    checks_spent_connecting_ = 0;
    for (auto& [key, stream] : streams_) {
        if (stream.acknowledged != stream.acknowledged_at_last_check) stream.silent_checks = 0;
        stream.acknowledged_at_last_check = stream.acknowledged;
        if (stream.acknowledged == stream.written && stream.endpoint && !draining_) {
            send_bare(stream, RecordKind::nothing);
        }
        if (stream.acknowledged != stream.written && stream.silent_checks++ >= patience) {
            return stream.pe;
        }
    }
    return {};
}

}  // namespace isomer::spml::net
