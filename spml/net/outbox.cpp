#include "spml/net/outbox.hpp"

#include <algorithm>
#include <bit>

namespace isomer::spml::net {

// Packets shrink as more peers are in use, so that the pool holds one for each of up to 8,192.
std::size_t Outbox::usual_capacity() const {
    constexpr std::size_t smallest_body = 1 * KiB;
    return std::clamp(std::bit_floor(pool_size / peers_in_use_), smallest_body,
                      largest_packet_body);
}

void Outbox::start_packet(Stream& stream, std::size_t record_size) {
    if (stream.open) seal(stream);
    if (!std::exchange(stream.listed_as_active, true)) active_.push_back(&stream);
    peers_in_use_ = std::max(peers_in_use_, active_.size());
    const std::size_t capacity = sizeof(PacketHeader) + std::max(usual_capacity(), record_size);
    if (!spare_.empty()) {
        stream.open = std::move(spare_.back());
        spare_.pop_back();
    }
    if (!stream.open || stream.open->capacity != capacity)
        stream.open = std::make_unique<Packet>(capacity);
    bytes_started_ += capacity - sizeof(PacketHeader);

    Packet& packet = *stream.open;
    packet.size = sizeof(PacketHeader);
    packet.attachment = {};
    packet.run.signal_count = 0;
    packet.header = {my_pe_, port_, 0, 0, stream.written, 0};
    packet.stream = &stream;
    packet.sending.pe = stream.pe;
}

void Outbox::attach(Stream& stream, Bytes data) {
    stream.open->attachment = data;
    stream.open->attached_at = stream.open->size;
    stream.written += data.size();
}

bool Outbox::borrows(const Stream& stream, std::uint64_t position) const {
    const auto borrower = [&](const std::unique_ptr<Packet>& packet) {
        return packet && packet->stream == &stream && !packet->attachment.empty() &&
               packet->header.position < position;
    };
    return std::ranges::any_of(sealed_, borrower) || std::ranges::any_of(in_flight_, borrower);
}

void Outbox::seal(Stream& stream, bool answer_now) {
    if (!stream.open) start_packet(stream, 0);
    stream.open->header.acknowledged = stream.applied_reported = stream.applied;
    stream.open->header.answer_now = answer_now ? 1 : 0;
    stream.overdue = false;
    if (answer_now) stream.answer_requested = stream.written;
    sealed_.push_back(std::move(stream.open));
}

void Outbox::seal_all() {
    if (!active_.empty()) peers_in_use_ = (15 * peers_in_use_ + active_.size()) / 16;
    for (Stream* stream : active_) {
        if (stream->open) seal(*stream);
        stream->burst = 0;
        stream->listed_as_active = false;
    }
    active_.clear();
}

void Outbox::send_bare(Stream& stream, RecordKind kind, Location location) {
    write(append(stream, sizeof(Record)), record_of(kind, location, 0));
    seal(stream, true);
}

void Outbox::request_answer(Stream& stream, std::uint64_t position) {
    if (stream.acknowledged >= position || stream.answer_requested >= position) return;
    if (stream.open) return seal(stream, true);
    send_bare(stream, RecordKind::nothing);
}

void Outbox::transmit(FunctionRef<Endpoint&(Stream&)> endpoint_of, std::string_view my_address) {
    // By index: a packet to this PE may be applied at once, and its answer sealed behind it.
    for (std::size_t i = 0; i < sealed_.size(); ++i) {
        // A send that throws leaves gaps, which other threads meet before the job has ended.
        if (!sealed_[i]) continue;
        Packet* packet = in_flight_.emplace_back(std::move(sealed_[i])).get();
        Stream& stream = *packet->stream;
        write(packet->body.get(), packet->header);
        Bytes body(packet->body.get(), packet->size);
        std::size_t split = packet->attachment.empty() ? body.size() : packet->attached_at;

        if (!std::exchange(stream.greeted, true)) [[unlikely]] {
            packet->header.address_size = static_cast<std::uint16_t>(my_address.size());
            packet->greeting.resize(body.size() + my_address.size());
            std::byte* address = write(packet->greeting.data(), packet->header);
            std::memcpy(address, my_address.data(), my_address.size());
            std::ranges::copy(body.subspan(sizeof(PacketHeader)), address + my_address.size());
            body = packet->greeting;
            split += my_address.size();
        }

        packet->parts = {{{body.data(), split},
                          {packet->attachment.data(), packet->attachment.size()},
                          {body.data() + split, body.size() - split}}};
        endpoint_of(stream).send(packet->parts, packet->sending);
        if (packet->sending.count > 0) continue;
        recycle(std::move(in_flight_.back()));
        in_flight_.pop_back();
    }
    sealed_.clear();
}

void Outbox::reclaim() {
    for (std::unique_ptr<Packet>& packet : in_flight_) {
        if (packet->sending.count == 0) recycle(std::move(packet));
    }
    std::erase(in_flight_, nullptr);
}

void Outbox::recycle(std::unique_ptr<Packet> packet) {
    packet->greeting = std::vector<std::byte>();
    const std::size_t body = packet->capacity - sizeof(PacketHeader);
    bytes_recycled_ += body;
    if (spare_.size() * body < pool_size) spare_.push_back(std::move(packet));
}

}  // namespace isomer::spml::net
