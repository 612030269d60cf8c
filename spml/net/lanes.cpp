#include "spml/net/lanes.hpp"

#include <algorithm>

namespace isomer::spml::net {
namespace {

// Entries have 32-bit offsets, so they count from a multiple of this.
constexpr std::size_t reach = std::size_t{1} << 32;
constexpr std::size_t most_in_use = 2048;

Record common_part(Location location, const SmallOperation& operation) {
    return {operation.kind, operation.op, 0, static_cast<std::uint32_t>(operation.size),
            Location(location.segment(), location.offset() / reach * reach)};
}

}  // namespace

bool Lanes::append(Target target, const SmallOperation& operation) {
    Lane* const lane = lane_of(target.pe);
    if (lane == nullptr) return false;
    if (!is_maker() && __atomic_load_n(&lane->next, __ATOMIC_RELAXED) != lane->drained)
        drain(*lane);
    return isomer_append(is_maker() ? lane : &lane->others, target.pe,
                         segments_.address_of(target.location), operation.sort(), operation.data,
                         operation.dest) != 0;
}

void Lanes::open(Way way, Target target, const SmallOperation& first) {
    if (lanes_by_pe_.empty()) {
        lanes_by_pe_.resize(segments_.n_pes());
        by_pe = lanes_by_pe_.data();
        __atomic_store_n(&writer, maker_, __ATOMIC_RELEASE);
    }
    if (lane_of(target.pe) == nullptr) {
        Lane& lane = lanes_[{way.stream->pe, way.names_pes}];
        lane.way = way;
        __atomic_store_n(&lanes_by_pe_[target.pe], &lane, __ATOMIC_RELEASE);
        if (append(target, first)) return;  // Its host's lane was open already.
    }
    Lane& lane = *lane_of(target.pe);
    drain(lane);
    if (!lane.entries && !lane.others.entries) {
        if (in_use_.size() % most_in_use == most_in_use - 1) flush();
        if (in_use_.empty()) streams_.lanes_in_use.push_back(this);
        in_use_.push_back(&lane);
    }
    Buffer& buffer = is_maker() ? lane : lane.others;
    if (!buffer.entries) {
        if (spare_.empty()) spare_.push_back(std::make_unique_for_overwrite<Entries>());
        buffer.entries = std::move(spare_.back());
        spare_.pop_back();
    }
    buffer.common = common_part(target.location, first);
    const Location start = buffer.common.location;
    buffer.start = reinterpret_cast<std::uintptr_t>(segments_.address_of(start));
    buffer.length = std::min(reach, segments_.of(start).size() - start.offset() - (first.size - 1));
    buffer.drained = buffer.next = buffer.entries->begin();
    buffer.end = buffer.entries->end();
    buffer.sort = first.sort();
    append(target, first);
}

void Lanes::write_alone(Way way, Target target, const SmallOperation& operation) {
    drain_for(target.pe);
    isomer_entry entry{};
    isomer_fill(&entry, target.pe, target.location.offset() % reach, operation.sort(),
                operation.data, operation.dest);
    write_run(way, common_part(target.location, operation), {&entry, 1});
}

std::optional<std::uint64_t> Lanes::makers_position(Way way) {
    const auto found = lanes_.find({way.stream->pe, way.names_pes});
    if (found == lanes_.end()) return {};
    Lane& lane = found->second;
    drain(lane);
    return lane.entries && !is_maker() ? std::optional(lane.position) : std::nullopt;
}

void Lanes::flush(bool gives_up) {
    if (in_use_.empty()) return;
    std::erase_if(in_use_, [&](Lane* lane) {
        __atomic_store_n(&lane->sort, 0, __ATOMIC_RELAXED);
        lane->others.sort = 0;
        drain(*lane);
        if (lane->others.entries) spare_.push_back(std::move(lane->others.entries));
        if (lane->entries && gives_up) spare_.push_back(std::move(lane->entries));
        return !lane->entries;
    });
    if (in_use_.empty()) std::erase(streams_.lanes_in_use, this);
}

void Lanes::drain(Lane& lane) {
    for (Buffer* buffer : {&lane.others, static_cast<Buffer*>(&lane)}) {
        const isomer_entry* const end = __atomic_load_n(&buffer->next, __ATOMIC_ACQUIRE);
        streams_.lane_entries += end - buffer->drained;
        while (buffer->drained != end) {
            buffer->drained += write_run(lane.way, buffer->common, {buffer->drained, end});
            buffer->position = lane.way.stream->written;
        }
    }
}

// Takes as many as fit one packet, and says how many that was. It waits for no room in the pool or
// the window: a thread does so before it fills the lane again.
std::size_t Lanes::write_run(Way way, Record common, std::span<const isomer_entry> entries) {
    using Entry = isomer_entry;
    PacketStream& stream = *way.stream;
    Outbox& outbox = streams_.outbox();
    const RecordKind kind = std::exchange(common.kind, RecordKind::run);
    const std::uint64_t operand = is_atomic(kind) ? entries[0].words[0] : 0;
    const auto differs = [&](const Entry& each) { return each.words[0] != operand; };
    const bool has_data =
        is_atomic(kind) ? std::ranges::any_of(entries, differs) : kind == RecordKind::put;
    Run run = {kind, static_cast<std::uint8_t>(has_data ? common.size : 0), 0, way.names_pes,
               operand};

    constexpr std::size_t heading = sizeof common + sizeof run;
    const std::size_t room = outbox.room_for(stream, heading + run.entry_size());
    entries = entries.first(std::min(entries.size(), (room - heading) / run.entry_size()));
    run.count = static_cast<std::uint16_t>(entries.size());
    std::byte* at = outbox.append(stream, heading + run.count * run.entry_size());
    at = write(write(at, common), run);
    for (const Entry& each : entries) at = write(at, static_cast<std::uint32_t>(each.place));
    if (way.names_pes) {
        for (const Entry& each : entries)
            at = write(at, static_cast<std::uint32_t>(each.place >> 32));
    }
    if (run.entry_data == sizeof operand) {
        for (const Entry& each : entries) at = write(at, each.words[0]);
    } else if (has_data) {
        for (const Entry& each : entries)
            std::memcpy(std::exchange(at, at + common.size), each.words, common.size);
    }

    if (is_answered(kind)) {
        std::vector<void*> dests(entries.size());
        std::ranges::transform(entries, dests.begin(), [](const Entry& each) {
            return reinterpret_cast<void*>(each.words[1]);
        });
        stream.expect({nullptr, {common.size, run.count, 0, 0}, std::move(dests)});
    }
    if (kind != RecordKind::get) stream.last_write = stream.written;
    marks_.set(stream, stream.written);
    return entries.size();
}

}  // namespace isomer::spml::net
