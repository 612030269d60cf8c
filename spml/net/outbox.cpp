#include "spml/net/outbox.hpp"

#include <algorithm>
#include <bit>

namespace isomer::spml::net {

// Packets shrink as more peers are in use, so that the pool holds one for each of up to 16,384.
void Outbox::start_packet(PacketStream& stream, std::size_t record_size) {
    constexpr std::size_t smallest_body = 1 * KiB;
    if (!std::exchange(stream.listed_as_active, true)) active_.push_back(&stream);
    peers_in_use_ = std::max(peers_in_use_, active_.size());
    const std::size_t share = std::bit_floor(pool_size / peers_in_use_);
    const std::size_t body =
        std::max(record_size, std::clamp(share, smallest_body, largest_packet_body));
    open(stream, body, body);
}

void Outbox::open(PacketStream& stream, std::size_t least_body, std::size_t most_body) {
    if (stream.open) seal(stream);
    std::size_t body = 0;
    if (!spare_.empty()) {
        stream.open = std::move(spare_.back());
        spare_.pop_back();
        spare_bytes_ -= stream.open->capacity;
        body = stream.open->capacity - sizeof(PacketHeader);
    }
    if (body < least_body || body > most_body) {
        body = least_body;
        stream.open = std::make_unique<Packet>(sizeof(PacketHeader) + body);
    }
    bytes_started_ += body;

    Packet& packet = *stream.open;
    packet.size = sizeof(PacketHeader);
    packet.attachment = {};
    packet.header = {my_pe_, port_, 0, 0, stream.written, 0, secret_};
    packet.stream = &stream;
    packet.sending.pe = stream.pe;
}

void Outbox::attach(PacketStream& stream, Bytes data) {
    stream.open->attachment = data;
    stream.open->attached_at = stream.open->size;
    stream.written += data.size();
}

bool Outbox::borrows(const PacketStream& stream, std::uint64_t position) const {
    const auto borrower = [&](const std::unique_ptr<Packet>& packet) {
        return packet && packet->stream == &stream && !packet->attachment.empty() &&
               packet->header.position < position;
    };
    return std::ranges::any_of(sealed_, borrower) || std::ranges::any_of(in_flight_, borrower);
}

void Outbox::seal(PacketStream& stream, bool answer_now) {
    if (!stream.open) open(stream, sizeof(Record), largest_packet_body);
    stream.open->header.acknowledged = stream.applied_reported = stream.applied;
    stream.open->header.answer_now = answer_now ? 1 : 0;
    stream.overdue = false;
    if (answer_now) stream.answer_requested = stream.written;
    sealed_.push_back(std::move(stream.open));
}

void Outbox::seal_all() {
    if (!active_.empty()) peers_in_use_ = (15 * peers_in_use_ + active_.size()) / 16;
    for (PacketStream* stream : active_) {
        if (stream->open) seal(*stream);
        stream->sent_since_pause = 0;
        stream->listed_as_active = false;
    }
    active_.clear();
}

void Outbox::send_bare(PacketStream& stream, RecordKind kind, Location location) {
    // It leaves at once, so this peer does not count as in use.
    if (!has_room(stream, sizeof(Record))) open(stream, sizeof(Record), largest_packet_body);
    write(append(stream, sizeof(Record)), record_of(kind, location, 0));
    seal(stream, true);
}

void Outbox::request_answer(PacketStream& stream, std::uint64_t position) {
    if (stream.acknowledged >= position || stream.answer_requested >= position) return;
    if (stream.open) return seal(stream, true);
    send_bare(stream, RecordKind::nothing);
}

void Outbox::transmit(FunctionRef<Endpoint&(PacketStream&)> endpoint_of,
                      std::string_view my_address) {
    // By index: a packet to this PE may be applied at once, and its answer sealed behind it.
    for (std::size_t i = 0; i < sealed_.size(); ++i) {
        // A send that throws leaves gaps, which other threads meet before the job has ended.
        if (!sealed_[i]) continue;
        Packet* packet = in_flight_.emplace_back(std::move(sealed_[i])).get();
        PacketStream& stream = *packet->stream;
        write(packet->body.get(), packet->header);
        Bytes body(packet->body.get(), packet->size);
        std::size_t split = packet->attachment.empty() ? body.size() : packet->attached_at;

        if (!std::exchange(stream.address_sent, true)) [[unlikely]] {
            packet->header.address_size = static_cast<std::uint16_t>(my_address.size());
            packet->with_address.resize(body.size() + my_address.size());
            std::byte* address = write(packet->with_address.data(), packet->header);
            std::memcpy(address, my_address.data(), my_address.size());
            std::ranges::copy(body.subspan(sizeof(PacketHeader)), address + my_address.size());
            body = packet->with_address;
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
    packet->with_address = std::vector<std::byte>();
    bytes_recycled_ += packet->capacity - sizeof(PacketHeader);
    if (spare_bytes_ >= pool_size) return;
    spare_bytes_ += packet->capacity;
    spare_.push_back(std::move(packet));
}

}  // namespace isomer::spml::net
