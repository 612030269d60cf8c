// Collective allocation. Every PE makes the same calls on the same allocator, so they need to agree
// only on whether the heap can grow. The callers supply the barriers.
#pragma once

#include <optional>
#include <vector>

#include "coll/group.hpp"
#include "memheap/allocator.hpp"
#include "memheap/segment_table.hpp"

namespace isomer::runtime {

class Heap {
public:
    // A `guarded` heap helps the checker: it leaves a gap after each block, and is slow to reuse
    // one.
    Heap(memheap::Segment& segment, coll::Group& world, std::optional<std::size_t> fixed_size,
         std::size_t host_pes, bool guarded);

    // These two give null, on every PE, if memory cannot back the request. No size is zero.
    void* allocate(std::size_t size, std::size_t alignment);
    void* reallocate(void* block, std::size_t size);
    void zero(void* block, std::size_t size) const { segment_.zero(offset_of(block), size); }
    // Whether `allocate` would succeed by changing only the allocator's private state.
    bool has_room(std::size_t size, std::size_t alignment) const;
    // Freeing takes both. Other PEs may still be using the block during `release`, but not during
    // `retire`, which may give its memory back to the system.
    void release(void* block);
    void retire(void* block, std::size_t size) const { segment_.retire(offset_of(block), size); }
    // Throws unless `block` is live.
    std::size_t size_of(const void* block) const;

    std::size_t used() const { return allocator_.used() - resting_bytes_; }
    std::size_t size() const { return allocator_.capacity(); }
    std::size_t limit() const { return limit_; }

private:
    template <class Attempt>
    void* with_gap(std::size_t size, Attempt attempt);
    void* place(std::size_t size, std::size_t alignment);
    void* resize(void* block, std::size_t size);
    void reuse_oldest();
    std::size_t offset_of(const void* block) const;
    bool grow_to(std::size_t needed);
    std::size_t affordable_size() const;

    memheap::Segment& segment_;
    coll::Group& world_;
    std::size_t limit_;
    std::size_t host_pes_;
    bool guarded_;
    memheap::Allocator& allocator_ = *segment_.allocator;
    std::vector<void*> resting_;  // Freed but not yet reusable, the oldest first.
    std::size_t resting_bytes_ = 0;
};

}  // namespace isomer::runtime
