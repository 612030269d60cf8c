#include "spml/net/packed_channel.hpp"

#include <algorithm>

#include "spml/shm/access.hpp"

namespace isomer::spml::net {
namespace {

// Unacknowledged bytes per stream.
constexpr std::uint64_t window = 4 * MiB;
// Unanswered requests per stream, which bound what the target buffers for us.
constexpr std::size_t most_awaited_replies = 256;
// Enough for data, a flag, and one more.
constexpr unsigned packets_before_holding = 3;

// Room for the signal that may follow a put, so that the two share a packet.
constexpr std::size_t signal_size = sizeof(Record) + sizeof(std::uint64_t);

Record record_of(RecordKind kind, Location location, std::size_t size) {
    return {.kind = kind, .size = static_cast<std::uint32_t>(size), .location = location};
}

std::byte* write_atomic(std::byte* at, RecordKind kind, Location dest, const Atomic& atomic) {
    Record record = record_of(kind, dest, atomic.width);
    record.op = atomic.op;
    return write(write(at, record), atomic.operand);
}

bool continues_queue_put(const Packet& packet, Location dest, const QueueNotice& notice) {
    const Packet::QueuePut& last = packet.queue_put;
    return last.end == packet.size && last.dest + last.size == dest &&
           notice.supersedes(last.notice);
}

Strided one_block(std::size_t size) { return {size, 1, 0, 0}; }

bool has_attachment(const Stream& stream) {
    return stream.open && !stream.open->attachment.empty();
}

}  // namespace

void PackedChannel::put(Target dest, const void* source, std::size_t size, Completion completion) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(dest.pe);
    append_put(stream, dest.location, source, size);
    finish_write(stream, size > port_.outbox().copy_limit() ? completion : Completion::at_quiet);
}

void PackedChannel::put_signal(Target dest, const void* source, std::size_t size, Location signal,
                               const Atomic& update, Completion completion) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(dest.pe);
    if (size > 0) append_put(stream, dest.location, source, size);
    append_atomic(stream, signal, update, nullptr);
    finish_write(stream, size > port_.outbox().copy_limit() ? completion : Completion::at_quiet,
                 use_ == ChannelUse::urgent);
}

// A run of these becomes one put and one notice.
void PackedChannel::put_to_queue(Target dest, const void* source, std::size_t size,
                                 const QueueNotice& notice) {
    constexpr std::size_t notice_size = 2 * signal_size;
    if (size > port_.outbox().copy_limit())
        return Channel::put_to_queue(dest, source, size, notice);
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(dest.pe);
    if (port_.outbox().has_room(stream, size) &&
        continues_queue_put(*stream.open, dest.location, notice)) {
        port_.outbox().append(stream, size);
    } else {
        const std::byte* start = append(stream, sizeof(Record) + size + notice_size);
        stream.open->queue_put = {
            .start = static_cast<std::size_t>(start - stream.open->body.get()),
            .dest = dest.location};
    }

    Packet& packet = *stream.open;
    Packet::QueuePut& put = packet.queue_put;
    std::byte* data =
        write(&packet.body[put.start], record_of(RecordKind::put, put.dest, put.size + size));
    std::memcpy(data + put.size, source, size);
    put.size += size;
    put.end = packet.size;
    put.notice = notice;
    std::byte* at =
        write_atomic(data + put.size, RecordKind::atomic, notice.tail, notice.set_tail());
    write_atomic(at, RecordKind::atomic, notice.doorbell, notice.ring());
    finish_write(stream, Completion::at_quiet);
}

void PackedChannel::atomic(Target dest, const Atomic& atomic, void* fetched,
                           Completion completion) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(dest.pe);
    if (fetched == nullptr) {
        append_atomic(stream, dest.location, atomic, nullptr);
        return finish_write(stream, Completion::at_quiet, use_ == ChannelUse::urgent);
    }
    bound_replies(stream);
    append_atomic(stream, dest.location, atomic, fetched);
    stream.last_write = stream.written;
    finish_request(stream, completion);
}

void PackedChannel::get(void* dest, Target source, std::size_t size, Completion completion) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(source.pe);
    append_get(stream, dest, source.location, size);
    finish_request(stream, completion);
}

void PackedChannel::put_strided(Target dest, const void* source, const Strided& shape) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(dest.pe);
    const std::size_t per_record = port_.outbox().copy_limit() / shape.block;
    const auto dense = static_cast<std::ptrdiff_t>(shape.block);
    for (std::size_t done = 0; done < shape.count; done += std::max<std::size_t>(per_record, 1)) {
        const auto index = static_cast<std::ptrdiff_t>(done);
        const auto* from = static_cast<const std::byte*>(source) + index * shape.source_stride;
        const Location to = dest.location + index * shape.dest_stride;
        if (per_record == 0) {
            append_put(stream, to, from, shape.block);
            continue;
        }
        const std::size_t count = std::min(per_record, shape.count - done);
        std::byte* at = append(stream, sizeof(Record) + sizeof(Stride) + count * shape.block);
        at = write(at, record_of(RecordKind::put_strided, to, shape.block));
        at = write(at, Stride{count, shape.dest_stride});
        shm::copy_strided(at, from, {shape.block, count, dense, shape.source_stride});
    }
    finish_write(stream, per_record == 0 ? Completion::on_return : Completion::at_quiet);
}

void PackedChannel::get_strided(void* dest, Target source, const Strided& shape) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(source.pe);
    const std::size_t per_record = port_.outbox().copy_limit() / shape.block;
    const auto dense = static_cast<std::ptrdiff_t>(shape.block);
    for (std::size_t done = 0; done < shape.count; done += std::max<std::size_t>(per_record, 1)) {
        const auto index = static_cast<std::ptrdiff_t>(done);
        auto* to = static_cast<std::byte*>(dest) + index * shape.dest_stride;
        const Location from = source.location + index * shape.source_stride;
        if (per_record == 0) {
            append_get(stream, to, from, shape.block);
            continue;
        }
        const std::size_t count = std::min(per_record, shape.count - done);
        bound_replies(stream);
        std::byte* at = append(stream, sizeof(Record) + sizeof(Stride));
        at = write(at, record_of(RecordKind::get_strided, from, shape.block));
        write(at, Stride{count, shape.source_stride});
        stream.awaited.push_back({to, {shape.block, count, shape.dest_stride, dense}});
    }
    finish_request(stream, Completion::on_return);
}

void PackedChannel::quiet() {
    const std::lock_guard lock(port_);
    finish_all_but(nullptr);
}

// Shared and urgent channels are of one kind and use one port, so they write to the same stream.
// A reply must be waited for, as a large one reads its source late.
void PackedChannel::quiet_ahead_of(int pe) {
    const std::lock_guard lock(port_);
    const Stream& stream = port_.stream_to(pe);
    finish_all_but(use_ == ChannelUse::shared && stream.awaited.empty() ? &stream : nullptr);
}

void PackedChannel::expect_quiet() {
    const std::lock_guard lock(port_);
    batching_until_quiet_ = true;
}

inline void PackedChannel::finish_all_but(const Stream* spared) {
    batching_until_quiet_ = false;
    for (const auto* entry : unfinished_) {
        if (entry->first != spared) request_answer(*entry->first, entry->second.position);
    }
    port_.transmit();

    // Other threads may add to the list while we wait. What they add is not ours to wait for.
    for (std::size_t i = 0, count = unfinished_.size(); i < count; ++i) {
        Stream& stream = *unfinished_[i]->first;
        if (&stream == spared) continue;
        const std::uint64_t position = unfinished_[i]->second.position;
        request_answer(stream, position);
        ++quiets_waiting_;
        port_.wait_until([&] { return stream.acknowledged >= position; });
        --quiets_waiting_;
    }
    if (quiets_waiting_ > 0) return;
    std::erase_if(unfinished_, [](auto* entry) {
        entry->second.listed = entry->first->acknowledged < entry->second.position;
        return !entry->second.listed;
    });
}

void PackedChannel::quiet(int pe) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(pe);
    const std::uint64_t position = marks_[&stream].position;
    request_answer(stream, position);
    port_.wait_until([&] { return stream.acknowledged >= position; });
}

void PackedChannel::set_batching(bool batching) {
    const std::lock_guard lock(port_);
    batching_ = batching;
    if (!batching) port_.poll();
}

// The caller fills the space before it waits for anything, as waiting may send the packet.
inline std::byte* PackedChannel::append(Stream& stream, std::size_t size) {
    if (!port_.outbox().has_room(stream, size)) [[unlikely]] {
        make_room(stream);
    }
    return port_.outbox().append(stream, size);
}

void PackedChannel::make_room(Stream& stream) {
    if (stream.open) {
        port_.outbox().seal(stream);
        stream.burst = packets_before_holding;
        port_.transmit();
        port_.progress();  // A PE that only ever sends must still serve its peers.
    }
    port_.wait_until([&] {
        return stream.written - stream.acknowledged < window && !port_.outbox().exhausted();
    });
}

inline void PackedChannel::append_put(Stream& stream, Location dest, const void* source,
                                      std::size_t size) {
    if (size <= port_.outbox().copy_limit()) [[likely]] {
        std::byte* at = append(stream, sizeof(Record) + size);
        return shm::copy(write(at, record_of(RecordKind::put, dest, size)), source, size);
    }
    for (std::size_t done = 0; done < size; done += largest_attachment) {
        const std::size_t piece = std::min(largest_attachment, size - done);
        if (has_attachment(stream) ||
            !port_.outbox().has_room(stream, sizeof(Record) + signal_size)) {
            make_room(stream);
        }
        write(port_.outbox().append(stream, sizeof(Record)),
              record_of(RecordKind::put, dest + done, piece));
        port_.outbox().attach(stream, {static_cast<const std::byte*>(source) + done, piece});
    }
}

inline void PackedChannel::append_atomic(Stream& stream, Location dest, const Atomic& atomic,
                                         void* fetched) {
    const bool compares = atomic.op == AtomicOp::compare_swap;
    const RecordKind kind = fetched != nullptr ? RecordKind::fetching_atomic : RecordKind::atomic;
    std::byte* at = append(stream, signal_size + (compares ? sizeof atomic.comparand : 0));
    at = write_atomic(at, kind, dest, atomic);
    if (compares) write(at, atomic.comparand);
    if (fetched != nullptr) stream.awaited.push_back({fetched, one_block(atomic.width)});
}

void PackedChannel::append_get(Stream& stream, void* dest, Location source, std::size_t size) {
    for (std::size_t done = 0; done < size; done += largest_attachment) {
        const std::size_t piece = std::min(largest_attachment, size - done);
        bound_replies(stream);
        write(append(stream, sizeof(Record)), record_of(RecordKind::get, source + done, piece));
        stream.awaited.push_back({static_cast<std::byte*>(dest) + done, one_block(piece)});
    }
}

void PackedChannel::bound_replies(Stream& stream) {
    if (stream.awaited.size() < most_awaited_replies) return;
    port_.wait_until([&] { return stream.awaited.size() <= most_awaited_replies / 2; });
}

inline void PackedChannel::finish_write(Stream& stream, Completion completion, bool send_now) {
    stream.last_write = stream.written;
    mark(stream);
    const bool answer_now =
        use_ != ChannelUse::urgent && std::exchange(stream.quiet_expected, false);
    dispatch(stream, send_now || has_attachment(stream), answer_now);
    if (completion == Completion::on_return) {
        port_.wait_until([&] { return stream.attachments_in_flight == 0; });
    }
}

void PackedChannel::finish_request(Stream& stream, Completion completion) {
    const std::uint64_t position = stream.written;
    const bool blocking = completion == Completion::on_return;
    dispatch(stream, blocking, true);
    if (!blocking) return mark(stream);
    port_.wait_until([&] { return stream.acknowledged >= position; });
}

inline void PackedChannel::dispatch(Stream& stream, bool send_now, bool answer_now) {
    if (!send_now &&
        (batching_ || batching_until_quiet_ || stream.burst >= packets_before_holding)) {
        holding_port = &port_;
        return;
    }
    ++stream.burst;
    port_.outbox().seal(stream, answer_now);
    port_.transmit();
}

void PackedChannel::request_answer(Stream& stream, std::uint64_t position) {
    if (stream.acknowledged >= position) return;
    stream.quiet_expected = position == stream.last_write;
    if (stream.answer_requested >= position) return;
    if (!stream.open)
        write(port_.outbox().append(stream, sizeof(Record)), Record{RecordKind::nothing});
    port_.outbox().seal(stream, true);
}

inline void PackedChannel::mark(Stream& stream) {
    if (last_mark_ == nullptr || last_mark_->first != &stream) {
        last_mark_ = &*marks_.try_emplace(&stream).first;
    }
    last_mark_->second.position = stream.written;
    if (!std::exchange(last_mark_->second.listed, true)) unfinished_.push_back(last_mark_);
}

}  // namespace isomer::spml::net
