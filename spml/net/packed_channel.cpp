#include "spml/net/packed_channel.hpp"

#include <algorithm>

#include "spml/shm/access.hpp"

namespace isomer::spml::net {
namespace {

// After a pause this many packets leave at once: enough for data, a flag, and one more.
constexpr unsigned packets_before_holding = 3;

// That is for a program with a few partners. One with more is flooding.
constexpr std::size_t peers_before_holding = 32;

bool has_attachment(const PacketStream& stream) {
    return stream.open && !stream.open->attachment.empty();
}

}  // namespace

// A link that pins pages would register an attachment for writing, though it may be read-only, and
// its cache of registrations may be stale. So there every piece is small enough to be copied.
PackedChannel::PackedChannel(std::shared_ptr<Port> port, ChannelUse use)
    : shared_port_(std::move(port)),
      port_(*shared_port_),
      use_(use),
      bulk_piece_(port_.shared().link.traits().pins_pages ? copy_limit : largest_attachment),
      lanes_(streams(), marks_, port_.shared().segments) {
    if (port_.shared().gateways != nullptr && use != ChannelUse::urgent)
        peers_.resize(port_.shared().launcher.n_pes());
}

PackedChannel::~PackedChannel() {
    const std::lock_guard lock(port_);
    lanes_.give_up();
}

void PackedChannel::put(Target dest, const void* source, std::size_t size, Completion completion) {
    const std::lock_guard lock(port_);
    if (SmallOperation::suits(size) && join_run(dest, SmallOperation::put(source, size))) return;
    PacketStream& stream = stream_to(dest.pe);
    const bool large = size > copy_limit;
    large ? append_bulk(stream, dest.location, source, size)
          : append_copy(stream, dest.location, source, size);
    finish_write(stream, large && completion == Completion::on_return);
}

void PackedChannel::put_signal(Target dest, const void* source, std::size_t size, Signals signals,
                               Completion completion) {
    const std::lock_guard lock(port_);
    PacketStream& stream = stream_to(dest.pe);
    const bool large = size > copy_limit;
    if (large) append_bulk(stream, dest.location, source, size);
    const std::size_t copied = size > 0 && !large ? sizeof(Record) + size : 0;
    std::byte* at = append(stream, copied + signals.size() * atomic_record_size);
    if (copied > 0)
        std::memcpy(write(at, record_of(RecordKind::put, dest.location, size)), source, size);
    at += copied;
    for (const auto& [word, update] : signals)
        at = write_atomic(at, RecordKind::atomic, word, update);
    finish_write(stream, large && completion == Completion::on_return, use_ == ChannelUse::urgent);
}

void PackedChannel::atomic(Target dest, const Atomic& atomic, void* fetched,
                           Completion completion) {
    const std::lock_guard lock(port_);
    const bool fetches = fetched != nullptr;
    if (SmallOperation::suits(atomic) && (!fetches || completion == Completion::at_quiet) &&
        join_run(dest, SmallOperation::of(atomic, fetched)))
        return;
    PacketStream& stream = stream_to(dest.pe);
    const bool compares = atomic.op == AtomicOp::compare_swap;
    const std::size_t size = atomic_record_size + (compares ? sizeof atomic.comparand : 0);
    std::byte* at = fetches
                        ? append_request(stream, size, fetched, Strided::one_block(atomic.width))
                        : append(stream, size);
    at = write_atomic(at, fetches ? RecordKind::fetching_atomic : RecordKind::atomic, dest.location,
                      atomic, follows_no_fence(stream));
    if (compares) write(at, atomic.comparand);
    if (!fetches) return finish_write(stream, false, use_ == ChannelUse::urgent);
    stream.last_write = stream.written;
    finish_request(stream, completion);
}

void PackedChannel::get(void* dest, Target source, std::size_t size, Completion completion) {
    const std::lock_guard lock(port_);
    if (SmallOperation::suits(size) && completion == Completion::at_quiet &&
        join_run(source, SmallOperation::get(dest, size)))
        return;
    PacketStream& stream = stream_to(source.pe);
    append_get(stream, dest, source.location, size);
    finish_request(stream, completion);
}

void PackedChannel::put_strided(Target dest, const void* source, const Strided& shape) {
    const std::lock_guard lock(port_);
    PacketStream& stream = stream_to(dest.pe);
    const std::size_t per_record = copy_limit / shape.block;
    for (std::size_t done = 0; done < shape.count; done += std::max<std::size_t>(per_record, 1)) {
        const auto index = static_cast<std::ptrdiff_t>(done);
        const auto* from = static_cast<const std::byte*>(source) + index * shape.source_stride;
        const Location to = dest.location + index * shape.dest_stride;
        if (per_record == 0) {
            append_bulk(stream, to, from, shape.block);
            continue;
        }
        const std::size_t count = std::min(per_record, shape.count - done);
        std::byte* at = append(stream, sizeof(Record) + sizeof(Stride) + count * shape.block);
        at = write(at, record_of(RecordKind::put_strided, to, shape.block));
        at = write(at, Stride{count, shape.dest_stride});
        shm::copy_strided(at, from, {shape.block, count, shape.dense(), shape.source_stride});
    }
    finish_write(stream, per_record == 0);
}

void PackedChannel::get_strided(void* dest, Target source, const Strided& shape) {
    const std::lock_guard lock(port_);
    PacketStream& stream = stream_to(source.pe);
    const std::size_t per_record = copy_limit / shape.block;
    for (std::size_t done = 0; done < shape.count; done += std::max<std::size_t>(per_record, 1)) {
        const auto index = static_cast<std::ptrdiff_t>(done);
        auto* to = static_cast<std::byte*>(dest) + index * shape.dest_stride;
        const Location from = source.location + index * shape.source_stride;
        if (per_record == 0) {
            append_get(stream, to, from, shape.block);
            continue;
        }
        const std::size_t count = std::min(per_record, shape.count - done);
        std::byte* at = append_request(stream, sizeof(Record) + sizeof(Stride), to,
                                       {shape.block, count, shape.dest_stride, shape.dense()});
        at = write(at, record_of(RecordKind::get_strided, from, shape.block));
        write(at, Stride{count, shape.source_stride});
    }
    finish_request(stream, Completion::on_return);
}

void PackedChannel::quiet(Scope scope) {
    const std::lock_guard lock(port_);
    lanes_.flush();
    auto marks = marks_.all();
    std::erase_if(marks, [&](const auto& mark) {
        const PacketStream& stream = *mark.first;
        if (scope.kind == Scope::one_pe)
            return stream.pe != scope.pe && (peers_.empty() || stream.pe != gateway_of(scope.pe));
        // A reply must be waited for, as a large one reads its source late.
        return stream.pe == scope.pe && stream.awaited.empty();
    });
    if (scope.kind == Scope::sources) {
        for (const auto& mark : marks) {
            port_.wait_until([&] { return !outbox().borrows(*mark.first, mark.second); });
        }
        return;
    }
    for (const auto& [stream, position] : marks) {
        if (stream->acknowledged < position) {
            stream->quiet_expected = position == stream->last_write;
        }
        outbox().request_answer(*stream, position);
    }
    streams().transmit();
    for (const auto& mark : marks) {
        port_.wait_until([&] { return mark.first->acknowledged >= mark.second; });
        marks_.forget(mark);
    }
}

void PackedChannel::batch(int change) {
    const std::lock_guard lock(port_);
    batches_ += change;
    if (change < 0) streams().send_held();
}

bool PackedChannel::has_unfinished() {
    const std::lock_guard lock(port_);
    lanes_.flush();
    return !marks_.empty();
}

void PackedChannel::adopt(PacketStream& stream, std::uint64_t position) {
    if (stream.acknowledged >= position) return;
    marks_.set(stream, stream.written);
    go_direct(stream.pe);
}

bool PackedChannel::gathers(int pe, Location location) {
    if (peers_.empty()) return false;
    const SharedByPorts& shared = port_.shared();
    const memheap::Segment& segment = shared.segments.of(location);
    if (!segment.is_mapped_by_islands()) return false;
    if (peers_[pe] == Peer::unused && direct_peers_ >= shared.direct_peers &&
        segment.bases()[pe] == nullptr)
        peers_[pe] = Peer::gathered;
    return peers_[pe] == Peer::gathered;
}

void PackedChannel::go_direct(int pe) {
    if (peers_.empty() || peers_[pe] == Peer::direct) return;
    if (peers_[pe] != Peer::unused) {
        PacketStream& via = streams().to(gateway_of(pe));
        // If the lanes' maker may yet finish an entry for the gateway, every call must look again.
        const std::optional<std::uint64_t> late = lanes_.makers_position({&via, true});
        if (std::exchange(peers_[pe], Peer::leaving_gateway) == Peer::gathered) {
            lanes_.detach(pe);
            departures_[pe] = via.written;
        }
        const std::uint64_t position = std::max(departures_[pe], late.value_or(0));
        if (via.pe != pe) {
            outbox().request_answer(via, position);
            port_.wait_until([&] { return via.acknowledged >= position; });
        }
        if (late) return;
        departures_.erase(pe);
    }
    peers_[pe] = Peer::direct;
    ++direct_peers_;
}

// For a record that must follow all that the channel has for that PE.
[[gnu::always_inline]] inline PacketStream& PackedChannel::stream_to(int pe) {
    go_direct(pe);
    lanes_.drain_for(pe);
    return streams().to(pe);
}

// False if it should be a record of its own. A GPU's memory takes no runs, which ignore fences.
bool PackedChannel::join_run(Target target, const SmallOperation& operation) {
    if (use_ == ChannelUse::urgent) return false;
    if (lanes_.append(target, operation)) return true;
    const int pe = target.pe;
    const bool gathered = gathers(pe, target.location);
    PacketStream& stream = gathered ? streams().to(gateway_of(pe)) : stream_to(pe);
    const bool repeats = std::exchange(stream.latest_sort, operation.sort()) == operation.sort();
    const auto suits_a_lane = [&] {
        return repeats && holds_back(stream) &&
               (peers_.empty() || peers_[pe] != Peer::leaving_gateway);
    };
    if (!gathered && (!suits_a_lane() || port_.shared().segments.of(target.location).is_on_gpu()))
        return false;

    lanes_.drain_for(pe);
    await_room(stream);
    if (is_answered(operation.kind)) await_window(stream);
    if (gathers(pe, target.location) != gathered) return false;  // Other threads have had turns.
    if (suits_a_lane()) {
        lanes_.open({&stream, gathered}, target, operation);
        holding_port = &port_;
        port_.note_presence();
    } else {
        lanes_.write_alone({&stream, gathered}, target, operation);
        dispatch(stream, false, false);
    }
    return true;
}

[[gnu::always_inline]] inline bool PackedChannel::follows_no_fence(PacketStream& stream) {
    const std::uint64_t fences = streams().fences.load(std::memory_order_relaxed);
    return std::exchange(stream.fences_seen, fences) == fences;
}

// The caller fills the space before it waits for anything, as waiting may send the packet.
[[gnu::always_inline]] inline std::byte* PackedChannel::append(PacketStream& stream,
                                                               std::size_t size) {
    if (!outbox().has_room(stream, size)) [[unlikely]] {
        make_room(stream);
    }
    return outbox().append(stream, size);
}

void PackedChannel::make_room(PacketStream& stream) {
    if (stream.open) outbox().seal(stream);
    await_room(stream);
}

// It waits only for what is ahead of it now: replies and other threads may go on adding.
void PackedChannel::await_room(PacketStream& stream) {
    if (outbox().has_sealed()) {
        stream.sent_since_pause = packets_before_holding;
        streams().transmit();
        port_.progress();  // A PE that only ever sends must still serve its peers.
    }
    const std::uint64_t written = stream.written;
    const std::uint64_t in_pool = outbox().pool_position();
    port_.wait_until(
        [&] { return stream.acknowledged + window > written && outbox().has_pool_space(in_pool); });
}

[[gnu::always_inline]] inline void PackedChannel::append_copy(PacketStream& stream, Location dest,
                                                              const void* source,
                                                              std::size_t size) {
    std::byte* at = append(stream, sizeof(Record) + size);
    shm::copy(write(at, record_of(RecordKind::put, dest, size, follows_no_fence(stream))), source,
              size);
}

void PackedChannel::append_bulk(PacketStream& stream, Location dest, const void* source,
                                std::size_t size) {
    for (std::size_t done = 0; done < size; done += bulk_piece_) {
        const std::size_t piece = std::min(bulk_piece_, size - done);
        const std::byte* from = static_cast<const std::byte*>(source) + done;
        if (bulk_piece_ <= copy_limit) {
            append_copy(stream, dest + done, from, piece);
            continue;
        }
        // There is room for the signal that may follow, so that the two share a packet.
        if (has_attachment(stream) ||
            !outbox().has_room(stream, sizeof(Record) + atomic_record_size)) {
            make_room(stream);
        }
        write(outbox().append(stream, sizeof(Record)),
              record_of(RecordKind::put, dest + done, piece));
        outbox().attach(stream, {from, piece});
    }
}

void PackedChannel::append_get(PacketStream& stream, void* dest, Location source,
                               std::size_t size) {
    for (std::size_t done = 0; done < size; done += bulk_piece_) {
        const std::size_t piece = std::min(bulk_piece_, size - done);
        std::byte* at = append_request(stream, sizeof(Record), static_cast<std::byte*>(dest) + done,
                                       Strided::one_block(piece));
        write(at, record_of(RecordKind::get, source + done, piece, follows_no_fence(stream)));
    }
}

[[gnu::always_inline]] inline void PackedChannel::await_window(PacketStream& stream) {
    if (const std::uint64_t ahead = stream.replies_requested;
        ahead - stream.replies_received >= window) [[unlikely]] {
        port_.wait_until([&] { return stream.replies_received + window / 2 >= ahead; });
    }
}

std::byte* PackedChannel::append_request(PacketStream& stream, std::size_t size, void* dest,
                                         const Strided& shape) {
    await_window(stream);
    std::byte* record = append(stream, size);
    stream.expect({dest, shape});
    return record;
}

[[gnu::always_inline]] inline void PackedChannel::finish_write(PacketStream& stream,
                                                               bool awaits_source, bool send_now) {
    const std::uint64_t position = stream.last_write = stream.written;
    marks_.set(stream, position);
    const bool answer_now =
        use_ != ChannelUse::urgent && std::exchange(stream.quiet_expected, false);
    dispatch(stream, send_now || has_attachment(stream), answer_now);
    if (awaits_source) port_.wait_until([&] { return !outbox().borrows(stream, position); });
}

void PackedChannel::finish_request(PacketStream& stream, Completion completion) {
    const std::uint64_t position = stream.written;
    const bool blocking = completion == Completion::on_return;
    dispatch(stream, blocking, true);
    if (!blocking) return marks_.set(stream, position);
    port_.wait_until([&] { return stream.acknowledged >= position; });
}

inline bool PackedChannel::holds_back(const PacketStream& stream) {
    return is_batching() || stream.sent_since_pause >= packets_before_holding ||
           outbox().peers_since_pause() > peers_before_holding;
}

[[gnu::always_inline]] inline void PackedChannel::dispatch(PacketStream& stream, bool send_now,
                                                           bool answer_now) {
    if (!send_now && holds_back(stream)) {
        holding_port = &port_;
        return;
    }
    ++stream.sent_since_pause;
    outbox().seal(stream, answer_now);
    streams().transmit();
}

}  // namespace isomer::spml::net
