// One PE's symmetric memory. The backing file holds the variables, the control segment and then
// the heap, whose whole reserve is mapped at once and committed step by step.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "memheap/segment.hpp"
#include "memheap/static_data.hpp"

namespace isomer::memheap {

// The same on every PE.
struct Layout {
    std::size_t statics_size;
    std::size_t control_size;
    std::size_t heap_reserve;

    std::size_t heap_offset() const { return align_up(statics_size + control_size, huge_page); }
    std::size_t file_size() const { return heap_offset() + heap_reserve; }
};

// The most heap, up to `wanted`, for which this process has room to map `host_pes` files.
std::size_t largest_heap_reserve(Layout wanted, std::size_t host_pes);

class SegmentTable {
public:
    // The heap starts on this boundary, so offsets align like addresses up to it.
    static constexpr std::size_t heap_alignment = std::size_t{1} << 30;
    static constexpr Location control_start = {1, 0};
    static constexpr std::size_t capacity = 256;

    // Other threads may be reading the table while a space comes or goes.
    class Entry {
    public:
        Segment* get() const { return segment_.load(std::memory_order_acquire); }
        Segment* operator->() const { return get(); }
        Segment& operator*() const { return *get(); }

    private:
        friend class SegmentTable;
        std::atomic<Segment*> segment_;
        std::atomic<std::uintptr_t> start_;
    };

    // Starts with the heap, the control segment and the executable's ranges.
    SegmentTable(const StaticData& statics, const Layout& layout, int my_pe, int n_pes);
    ~SegmentTable();

    // A new segment takes the next number, unless it is given one. It stays empty until committed,
    // if it is a heap.
    Segment& add(MemoryKind kind, std::byte* start, std::size_t reserve, Backing backing,
                 std::optional<unsigned> number = {});
    void remove(Segment& segment);
    // A number that is not in use has an empty segment.
    std::span<const Entry> all() const {
        return {segments_.data(), count_.load(std::memory_order_acquire)};
    }
    Segment& heap() const { return *segments_[0]; }
    // Null if there is none.
    const Segment* first(MemoryKind kind) const;
    Segment& of(Location location) const { return *segments_[location.segment()]; }
    int my_pe() const { return my_pe_; }
    int n_pes() const { return static_cast<int>(lent_.size()); }

    // Nothing unless the whole range is inside one of the program's segments.
    std::optional<Location> locate(const void* address, std::size_t size) const {
        for (const Entry& entry : all()) {
            const std::uintptr_t start = entry.start_.load(std::memory_order_acquire);
            const Segment* segment = entry.get();
            const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - start;
            const std::size_t length = segment->size();
            // If the start has changed meanwhile, the length is of a new space with this number.
            if (offset >= length || entry.start_.load(std::memory_order_relaxed) != start) continue;
            if (size > length - offset || segment->kind == MemoryKind::control) break;
            return Location(segment->number, offset);
        }
        return {};
    }

    std::byte* address_of(Location location) const {
        return of(location).start + location.offset();
    }
    Buffer buffer_at(Location location) const { return {address_of(location), of(location).gpu}; }
    // For locations that came from the network: null unless the whole range allows the use.
    std::byte* checked_address_of(Location location, std::size_t size, Use use) const {
        if (location.segment() >= all().size()) return nullptr;
        const std::size_t length = of(location).allows(use) ? of(location).size() : 0;
        const bool inside = location.offset() < length && size <= length - location.offset();
        return inside ? address_of(location) : nullptr;
    }

    // For shmem_ptr: a PE's mapped copy, or null. That PE then counts as lent, which means that the
    // program may store to it without telling the library.
    std::byte* lend(int pe, Location location);
    bool is_lent(int pe) const { return lent_[pe]; }
    bool has_lent_a_peer() const { return lent_a_peer_.load(std::memory_order_relaxed); }

private:
    const StaticData& statics_;
    int my_pe_;
    Mapping reservation_;
    Segment vacant_{MemoryKind::constants};
    std::mutex mutex_;
    // By number and kind. A reader may still have a removed one, so it is kept, and used again.
    std::map<std::pair<unsigned, MemoryKind>, Segment> made_;
    std::array<Entry, capacity> segments_;
    std::atomic<std::size_t> count_ = 0;
    std::vector<std::atomic<bool>> lent_;  // By PE.
    std::atomic<bool> lent_a_peer_ = false;
};

}  // namespace isomer::memheap
