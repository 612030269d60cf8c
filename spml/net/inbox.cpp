#include "spml/net/inbox.hpp"

#include <algorithm>

#include "spml/shm/access.hpp"

namespace isomer::spml::net {
namespace {

using memheap::Use;

// Well inside the sender's window, so that a steady stream never stalls.
constexpr std::uint64_t acknowledge_every = window / 4;

gpu::Errands::Order order_of(const Record& record) {
    return record.unordered != 0 ? gpu::Errands::Order::any : gpu::Errands::Order::after_earlier;
}

}  // namespace

void Inbox::accept(PacketStream& stream, Bytes message) {
    Reader packet(message);
    const auto header = packet.read<PacketHeader>();
    const Bytes address = packet.take(header.address_size);
    if (stream.address.empty()) {
        stream.address.assign(reinterpret_cast<const char*>(address.data()), address.size());
    }

    if (header.position > stream.applied) {
        stream.early.emplace(header.position, std::vector(message.begin(), message.end()));
        return;
    }
    apply_packet(stream, message);
    while (!stream.early.empty() && stream.early.begin()->first <= stream.applied) {
        apply_packet(stream, stream.early.extract(stream.early.begin()).mapped());
    }
}

void Inbox::apply_packet(PacketStream& stream, Bytes message) {
    Reader packet(message);
    const auto header = packet.read<PacketHeader>();
    packet.take(header.address_size);
    const std::uint64_t end = header.position + packet.remaining();
    if (header.position != stream.applied && packet.remaining() > 0) fail("it came twice");
    if (header.acknowledged > stream.written) fail("it acknowledges what was never sent");

    replied_ = false;
    while (packet.remaining() > 0) {
        apply_record(stream, packet);
        stream.applied = end - packet.remaining();
        // Sealed only now, so that the reply also acknowledges its request.
        if (stream.open && !stream.open->attachment.empty()) outbox_.seal(stream);
    }
    errands_.finish();  // Sealed replies are sent only after this.
    stream.acknowledged = std::max(stream.acknowledged, header.acknowledged);

    const std::uint64_t unreported = stream.applied - stream.applied_reported;
    if (unreported == 0) return;
    if (replied_ || header.answer_now != 0 || unreported >= acknowledge_every) {
        outbox_.seal(stream);
    } else if (!std::exchange(stream.listed_as_owed, true)) {
        owed_.push_back(&stream);
    }
}

void Inbox::acknowledge(Owed which) {
    std::erase_if(owed_, [&](PacketStream* stream) {
        const bool due = std::exchange(stream->overdue, true) || which == Owed::all;
        if (due && stream->applied_reported != stream->applied) outbox_.seal(*stream);
        stream->listed_as_owed = stream->applied_reported != stream->applied;
        return !stream->listed_as_owed;
    });
}

void Inbox::apply_record(PacketStream& stream, Reader& packet) {
    const auto record = packet.read<Record>();
    const std::ptrdiff_t dense = record.size;
    shm::fence();  // Applying records in order is what makes a fence free for the sender.
    switch (record.kind) {
        case RecordKind::nothing: return;
        case RecordKind::put: {
            const Buffer dest = memory_at(record.location, record.size, Use::write);
            return copy(dest, packet.take(record.size).data(), Strided::one_block(record.size),
                        record);
        }
        case RecordKind::put_strided: {
            const auto stride = packet.read<Stride>();
            const Buffer dest = strided_memory_at(record, stride, Use::write);
            return copy(dest, packet.take(stride.count * record.size).data(),
                        {record.size, stride.count, stride.distance, dense}, record);
        }
        case RecordKind::get: return answer_get(stream, record);
        case RecordKind::get_strided: {
            const auto stride = packet.read<Stride>();
            const Buffer source = strided_memory_at(record, stride, Use::read);
            const std::size_t size = stride.count * record.size;
            return copy(start_reply(stream, size, size), source,
                        {record.size, stride.count, dense, stride.distance}, record);
        }
        case RecordKind::atomic:
        case RecordKind::fetching_atomic: return apply_atomic(stream, record, packet);
        case RecordKind::run: return apply_run(stream, record, packet);
        case RecordKind::flush_streams: return flush_streams_();
        case RecordKind::reply: return deliver_reply(stream, packet.take(record.size));
        case RecordKind::key_request: return answer_key_request(stream, record.location);
        case RecordKind::key: {
            const auto* key = reinterpret_cast<const char*>(packet.take(record.size).data());
            stream.keys[record.location.bits()].assign(key, record.size);
            return;
        }
    }
    fail("it holds a record of unknown kind {}", static_cast<int>(record.kind));
}

void Inbox::apply_atomic(PacketStream& stream, const Record& record, Reader& packet) {
    if ((record.size != 4 && record.size != 8) || record.location.offset() % record.size != 0 ||
        record.op > AtomicOp::real_add) {
        fail("it holds an atomic with a bad width, alignment or operation");
    }
    Atomic atomic = {record.op, static_cast<std::uint8_t>(record.size),
                     packet.read<std::uint64_t>()};
    if (record.op == AtomicOp::compare_swap) atomic.comparand = packet.read<std::uint64_t>();
    const Buffer word = memory_at(record.location, record.size,
                                  record.op == AtomicOp::fetch ? Use::read : Use::write);
    const bool fetching = record.kind == RecordKind::fetching_atomic;
    std::byte* const fetched = fetching ? start_reply(stream, record.size, record.size) : nullptr;
    if (word.is_on_gpu()) return errands_.apply(word, atomic, fetched, order_of(record));
    errands_.finish();
    shm::apply(word.address, atomic, fetched);
}

void Inbox::apply_run(PacketStream& stream, const Record& record, Reader& packet) {
    const auto run = packet.read<Run>();
    const bool answers = is_answered(run.kind);
    const std::size_t size = record.size;
    const bool is_valid =
        is_atomic(run.kind)
            ? (size == 4 || size == 8) && record.op <= AtomicOp::real_add &&
                  record.op != AtomicOp::compare_swap &&
                  (run.entry_data == 0 || run.entry_data == size)
            : (answers || run.kind == RecordKind::put) && run.entry_data == (answers ? 0 : size);
    if (!is_valid || size == 0 || size > largest_in_run || run.count == 0 ||
        run.count > longest_run)
        fail("it holds a bad run");
    std::array<std::byte*, longest_run> all_places;
    const std::span places(all_places.data(), run.count);
    find_places(record, run, packet, places);
    const std::byte* data = packet.take(places.size() * run.entry_data).data();
    std::byte* answer = answers ? start_reply(stream, run.count * size, run.count * size) : nullptr;
    errands_.finish();

    if (run.kind == RecordKind::get) {
        for (const std::byte* place : places)
            shm::copy(std::exchange(answer, answer + size), place, size);
    } else if (run.kind == RecordKind::put) {
        for (std::byte* place : places) {
            shm::fence();
            shm::copy(place, std::exchange(data, data + size), size);
        }
    } else {
        Atomic atomic = {record.op, static_cast<std::uint8_t>(size), run.operand};
        for (std::byte* place : places) {
            if (run.entry_data == 8) std::memcpy(&atomic.operand, data, 8);
            if (run.entry_data == 4) std::memcpy(&atomic.operand, data, 4);
            data += run.entry_data;
            shm::apply(place, atomic, answers ? std::exchange(answer, answer + size) : nullptr);
        }
    }
}

// Checks them all, and asks for them early, so that the cache misses overlap.
void Inbox::find_places(const Record& record, const Run& run, Reader& packet,
                        std::span<std::byte*> places) const {
    const auto item = [](const std::byte* list, std::size_t index) {
        std::uint32_t value = 0;
        std::memcpy(&value, list + index * sizeof value, sizeof value);
        return value;
    };
    const std::byte* const offsets = packet.take(4 * places.size()).data();
    std::uint32_t highest = 0;
    std::uint64_t all_bits = record.location.offset();
    for (std::size_t i = 0; i < places.size(); ++i) {
        highest = std::max(highest, item(offsets, i));
        all_bits |= item(offsets, i);
    }
    if (is_atomic(run.kind) && all_bits % record.size != 0) fail("it holds a misaligned atomic");
    // The places below one that lies in a segment lie in it too.
    const bool only_reads =
        is_atomic(run.kind) ? record.op == AtomicOp::fetch : run.kind == RecordKind::get;
    const Buffer own = memory_at(record.location, std::size_t{highest} + record.size,
                                 only_reads ? Use::read : Use::write);
    if (own.is_on_gpu()) fail("it holds a run for a GPU's memory");

    const std::byte* const pes =
        run.names_pes != 0 ? packet.take(4 * places.size()).data() : nullptr;
    const auto copy_of = [&](std::uint32_t pe) {
        std::byte* base = std::cmp_less(pe, segments_.n_pes())
                              ? segments_.of(record.location).bases()[pe]
                              : nullptr;
        if (base == nullptr) fail("it names PE {}, which is no neighbour of this one", pe);
        return base + record.location.offset();
    };
    for (std::size_t i = 0; i < places.size(); ++i) {
        places[i] = (pes != nullptr ? copy_of(item(pes, i)) : own.address) + item(offsets, i);
        __builtin_prefetch(places[i]);
    }
}

void Inbox::answer_get(PacketStream& stream, const Record& record) {
    if (record.size > largest_attachment) fail("it asks for {} bytes at once", record.size);
    Buffer source = memory_at(record.location, record.size, Use::read);
    const Strided whole = Strided::one_block(record.size);
    if (record.size <= copy_limit)
        return copy(start_reply(stream, record.size, record.size), source, whole, record);
    start_reply(stream, record.size, 0);
    if (source.is_on_gpu()) {
        stream.open->staged.resize(record.size);
        copy(stream.open->staged.data(), source, whole, record);
        source = stream.open->staged.data();
    } else {
        errands_.finish();  // A fence may order this get after earlier writes to a GPU.
    }
    outbox_.attach(stream, {source.address, record.size});
}

[[gnu::always_inline]] inline void Inbox::copy(Buffer dest, Buffer source, const Strided& shape,
                                               const Record& record) {
    if (dest.is_on_gpu() || source.is_on_gpu()) {
        if (shape.block > 0) errands_.copy(dest, source, shape, order_of(record));
        return;
    }
    errands_.finish();
    shape.count == 1 ? shm::copy(dest.address, source.address, shape.block)
                     : shm::copy_strided(dest.address, source.address, shape);
}

void Inbox::answer_key_request(PacketStream& stream, Location location) {
    const std::string key = key_at_(location);
    if (key.size() > copy_limit) fail("the key that it asks for is too long to send");
    replied_ = true;
    std::byte* at = outbox_.append(stream, sizeof(Record) + key.size());
    std::ranges::copy(std::as_bytes(std::span(key)),
                      write(at, record_of(RecordKind::key, location, key.size())));
}

void Inbox::deliver_reply(PacketStream& stream, Bytes data) {
    if (stream.awaited.empty()) fail("it answers no request");
    const auto& [dest, shape, run] = stream.awaited.front();
    if (data.size() != shape.size()) fail("its answer has the wrong length");
    if (run.empty()) shm::copy_strided(dest, data.data(), shape);
    const std::size_t size = shape.block;
    const std::byte* next = data.data();
    for (void* each : run) shm::copy(each, std::exchange(next, next + size), size);
    stream.replies_received += stream.awaited.front().cost();
    stream.awaited.pop_front();
}

std::byte* Inbox::start_reply(PacketStream& stream, std::size_t size, std::size_t copied) {
    replied_ = true;
    return write(outbox_.append(stream, sizeof(Record) + copied),
                 Record{.kind = RecordKind::reply, .size = static_cast<std::uint32_t>(size)});
}

Buffer Inbox::memory_at(Location location, std::size_t size, Use use) const {
    std::byte* address = segments_.checked_address_of(location, size, use);
    if (address == nullptr) {
        fail("{} bytes at offset {} of segment {} are outside symmetric memory", size,
             location.offset(), location.segment());
    }
    return {address, segments_.of(location).gpu};
}

// The blocks between two that lie in one segment lie in it too.
Buffer Inbox::strided_memory_at(const Record& record, const Stride& stride, Use use) const {
    std::int64_t reach = 0;
    if (record.size == 0 || stride.count == 0 || stride.count > copy_limit / record.size ||
        __builtin_mul_overflow(stride.count - 1, stride.distance, &reach) ||
        (record.location + reach).segment() != record.location.segment()) {
        fail("it holds a bad stride");
    }
    memory_at(record.location + reach, record.size, use);
    return memory_at(record.location, record.size, use);
}

}  // namespace isomer::spml::net
