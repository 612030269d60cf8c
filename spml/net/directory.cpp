#include "spml/net/directory.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "base/text.hpp"
#include "spml/net/wire.hpp"

namespace isomer::spml::net {
namespace {

using memheap::Segment;

// The link pins buffers of its own as the job runs, and ends it if it cannot.
constexpr std::size_t spare_pinned_memory = 16 * MiB;

// An entry is a run of fields, each after its length.
void append_field(std::string& entry, const std::string& field) {
    const auto size = static_cast<std::uint32_t>(field.size());
    entry.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

auto key_at(const Segment& segment, std::size_t offset) {
    return std::ranges::upper_bound(segment.keys, offset, {}, &Segment::Key::end);
}

}  // namespace

// Pieces share no page, or a link's cache would merge them and pin both again.
void Directory::prepare(Segment& segment, std::size_t size) {
    const std::size_t begin = segment.keys.empty() ? 0 : segment.keys.back().end;
    const std::size_t end = align_up(size, memheap::page_size());
    segment.pinned = link_.traits().pins_pages;
    if (end <= begin) return;

    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    const bool limited = segment.pinned && limit.rlim_cur != RLIM_INFINITY;
    try {
        auto registration = link_.register_memory({segment.start + begin, end - begin});
        if (limited) {
            const memheap::Mapping spare(nullptr, spare_pinned_memory, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS);
            if (spare) link_.register_memory({spare.start(), spare_pinned_memory});
        }
        prepared_.push_back({&segment, end, std::move(registration)});
    } catch (const Error& error) {
        if (!limited) throw;
        fail("the network could not pin {} more, as ulimit -l allows {} in all: {}",
             format_size(end - begin), format_size(limit.rlim_cur), error.what());
    }
}

void Directory::publish(const std::string& my_address) {
    std::string entry;
    append_field(entry, my_address);
    for (const Prepared& piece : prepared_) append_field(entry, piece.registration->key);
    const std::string exchange = launcher_.exchange(entry);
    if (first_exchange_.empty()) first_exchange_ = exchange;

    const std::lock_guard lock(keys_mutex_);
    unsigned field = 0;
    for (Prepared& piece : std::exchange(prepared_, {})) {
        piece.segment->keys.push_back({piece.end, exchange, ++field});
        published_.push_back(std::move(piece.registration));
    }
}

Directory::Piece Directory::piece_at(int pe, Location location) {
    std::unique_lock lock(keys_mutex_);
    const Segment& segment = segments_.of(location);
    const auto found = key_at(segment, location.offset());
    const std::size_t begin = found == segment.keys.begin() ? 0 : std::prev(found)->end;
    auto [end, exchange, field] = *found;
    lock.unlock();
    return {begin, end, field_of(pe, exchange, field)};
}

std::size_t Directory::within_one_piece(const void* address, std::size_t size) {
    const auto location = segments_.locate(address, size);
    if (!location || !is_registered(segments_.of(*location))) return 0;
    const std::lock_guard lock(keys_mutex_);
    return std::min(size,
                    key_at(segments_.of(*location), location->offset())->end - location->offset());
}

std::string Directory::field_of(int pe, const std::string& exchange, unsigned index) {
    const std::string entry = launcher_.fetch(pe, exchange);
    Reader fields(std::as_bytes(std::span(entry)));
    Bytes field;
    for (unsigned i = 0; i <= index; ++i) field = fields.take(fields.read<std::uint32_t>());
    return {reinterpret_cast<const char*>(field.data()), field.size()};
}

}  // namespace isomer::spml::net
