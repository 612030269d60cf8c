#include "spml/net/outbox.hpp"

#include <algorithm>
#include <bit>

namespace isomer::spml::net {
namespace {

// Packets shrink as jobs grow, so that the pool holds one for each of up to 8,192 destinations.
constexpr std::size_t pool_size = 8 * MiB;
constexpr std::size_t smallest_packet_body = 1 * KiB;

}  // namespace

Outbox::Outbox(int my_pe, int n_pes, std::uint8_t port)
    : my_pe_(my_pe),
      port_(port),
      capacity_(
          std::clamp(std::bit_floor(pool_size / n_pes), smallest_packet_body, largest_packet_body)),
      packet_limit_(pool_size / capacity_) {}

void Outbox::start_packet(Stream& stream) {
    if (stream.open) seal(stream);
    if (spare_.empty()) spare_.push_back(std::make_unique<Packet>(capacity_));
    stream.open = std::move(spare_.back());
    spare_.pop_back();
    ++packets_started_;

    Packet& packet = *stream.open;
    packet.size = sizeof(PacketHeader);
    packet.attachment = {};
    packet.run.signal_count = 0;
    packet.header = {my_pe_, port_, 0, 0, stream.written, 0};
    packet.stream = &stream;
    packet.sending.pe = stream.pe;
    if (!std::exchange(stream.listed_as_active, true)) active_.push_back(&stream);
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
    if (!stream.open) start_packet(stream);
    stream.open->header.acknowledged = stream.applied_reported = stream.applied;
    stream.open->header.answer_now = answer_now ? 1 : 0;
    stream.overdue = false;
    if (answer_now) stream.answer_requested = stream.written;
    sealed_.push_back(std::move(stream.open));
}

void Outbox::seal_all() {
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
    ++packets_recycled_;
    if (spare_.size() < packet_limit_) spare_.push_back(std::move(packet));
}

}  // namespace isomer::spml::net
