// One PE's symmetric memory. The backing file holds the variables, the control segment and then
// the heap, whose whole reserve is mapped at once and committed step by step.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include "memheap/mapping.hpp"
#include "memheap/segment.hpp"
#include "memheap/static_data.hpp"

namespace isomer::memheap {

// The same on every PE.
struct Layout {
    std::size_t statics_size;
    std::size_t control_size;
    std::size_t heap_reserve;

    std::size_t heap_offset() const;
    std::size_t file_size() const { return heap_offset() + heap_reserve; }
};

// The most heap, up to `wanted`, for which this process has room to map `host_pes` files.
std::size_t largest_heap_reserve(Layout wanted, std::size_t host_pes);

class SegmentTable {
public:
    // The heap starts on this boundary, so offsets align like addresses up to it.
    static constexpr std::size_t heap_alignment = std::size_t{1} << 30;

    SegmentTable(const StaticData& statics, const Layout& layout);
    SegmentTable(const SegmentTable&) = delete;
    SegmentTable& operator=(const SegmentTable&) = delete;
    ~SegmentTable();

    const Layout& layout() const { return layout_; }
    const BackingFile& file() const { return statics_.file(); }
    unsigned segment_count() const { return static_cast<unsigned>(segments_.size()); }
    // The heap's size is what has been committed.
    Segment segment(unsigned index) const {
        Segment found = segments_[index];
        if (index == heap_segment) found.size = heap_size_.load(std::memory_order_acquire);
        return found;
    }

    // Nothing unless the whole range is inside one of the program's segments.
    std::optional<Location> locate(const void* address, std::size_t size) const {
        unsigned index = heap_segment;
        std::size_t length = heap_size_.load(std::memory_order_acquire);
        const auto offset = [&] {
            return reinterpret_cast<std::uintptr_t>(address) -
                   reinterpret_cast<std::uintptr_t>(segments_[index].start);
        };
        while (offset() >= length) {
            index = std::max(index + 1, first_static_segment);
            if (index >= segment_count()) return {};
            length = segments_[index].size;
        }
        if (size > length - offset()) return {};
        return Location(index, offset());
    }

    MemoryKind kind_of(Location location) const { return segments_[location.segment()].kind; }
    std::byte* address_of(Location location) const {
        return segments_[location.segment()].start + location.offset();
    }

    // For locations that came from the network: null unless the whole range is writable memory.
    std::byte* checked_address_of(Location location, std::size_t size) const {
        if (location.segment() >= segment_count()) return nullptr;
        const Segment found = segment(location.segment());
        const bool inside =
            location.offset() <= found.size && size <= found.size - location.offset();
        return inside && found.kind == MemoryKind::host ? found.start + location.offset() : nullptr;
    }

    void commit_heap(std::size_t size);

    // The rest take heap offsets, and leave untouched pages untouched.
    void zero(std::size_t offset, std::size_t size) const;
    void copy(std::size_t to, std::size_t from, std::size_t size) const;
    // The range is no longer in use, so its memory may go back to the system.
    void retire(std::size_t offset, std::size_t size) const;

    // A network device holds the physical pages, so they must never be replaced.
    void set_pinned() { pinned_ = true; }

private:
    const StaticData& statics_;
    Layout layout_;
    Mapping reservation_;
    std::vector<Segment> segments_;
    std::atomic<std::size_t> heap_size_ = 0;
    bool pinned_ = false;
};

}  // namespace isomer::memheap
