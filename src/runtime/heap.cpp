#include "runtime/heap.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace isomer::runtime {

using memheap::Allocator;

Heap::Heap(memheap::Segment& segment, coll::Group& group, std::unique_ptr<Pages> pages,
           std::optional<std::size_t> fixed_size)
    : segment_(segment),
      group_(group),
      limit_(align_up(fixed_size.value_or(segment.reserve), Allocator::granule)),
      pages_(std::move(pages)) {}

void* Heap::allocate(std::size_t size, std::size_t alignment) {
    const auto attempt = [&](std::size_t room) { return place(room, alignment); };
    return guard_ != nullptr ? guard_->make(size, true, attempt) : attempt(size);
}

bool Heap::has_room(std::size_t size, std::size_t alignment) const {
    return guard_ == nullptr && pages_->is_trivial_claim(size) && size <= limit_ &&
           alignment <= Allocator::granule &&
           allocator_.capacity_for(size) <= allocator_.capacity();
}

void* Heap::reallocate(void* block, std::size_t size) {
    const auto attempt = [&](std::size_t room) { return resize(block, room); };
    return guard_ != nullptr ? guard_->make(size, false, attempt) : attempt(size);
}

void* Heap::place(std::size_t size, std::size_t alignment) {
    if (size > limit_ || alignment > memheap::SegmentTable::heap_alignment) return nullptr;
    alignment = std::max(alignment, Allocator::granule);
    std::size_t offset = allocator_.allocate(size, alignment);
    if (offset == Allocator::no_room && grow_to(allocator_.capacity_for(size, alignment))) {
        offset = allocator_.allocate(size, alignment);
    }
    if (offset == Allocator::no_room) return nullptr;
    pages_->claim(offset, align_up(size, Allocator::granule));
    return segment_.start + offset;
}

void* Heap::resize(void* block, std::size_t size) {
    const std::size_t old_size = size_of(block);
    const std::size_t offset = offset_of(block);
    if (size > limit_) return nullptr;
    if (allocator_.resize(offset, size) ||
        (allocator_.is_last(offset) && grow_to(offset + align_up(size, Allocator::granule)) &&
         allocator_.resize(offset, size))) {
        const std::size_t new_size = size_of(block);
        if (new_size < old_size) pages_->retire(offset + new_size, old_size - new_size);
        if (new_size > old_size) pages_->claim(offset + old_size, new_size - old_size);
        return block;
    }
    void* moved = place(size, 1);
    if (moved == nullptr) return nullptr;
    pages_->copy(offset_of(moved), offset, old_size);
    release(block);
    retire(block, old_size);
    return moved;
}

std::size_t Heap::size_of(const void* block) const {
    const std::size_t size = allocator_.size_of(offset_of(block));
    if (size == 0) {
        fail("ptr {} is not a live allocation: use what {} or its like returned, and free it once",
             block, segment_.number == 0 ? "shmem_malloc" : "this space's shmemx_space_malloc");
    }
    return size;
}

std::size_t Heap::offset_of(const void* block) const {
    return reinterpret_cast<std::uintptr_t>(block) -
           reinterpret_cast<std::uintptr_t>(segment_.start);
}

bool Heap::grow_to(std::size_t needed) {
    if (needed > limit_) return false;
    const std::size_t offer =
        align_down(std::min(limit_, pages_->offer(needed)), Allocator::granule);
    const std::size_t lowest_offer = ~group_.highest(~offer);
    if (lowest_offer < needed) return false;

    spml::Transport* transport = group_.self().paths.transport;
    const auto all_agree = [&](bool mine) { return group_.highest(mine ? 0 : 1) == 0; };
    // A GPU or a link that refuses the whole step may still take what is needed.
    for (const std::size_t size : {lowest_offer, align_up(needed, Allocator::granule)}) {
        if (!pages_->back(size)) continue;
        if (transport != nullptr && !transport->extend(segment_, size, all_agree)) continue;
        segment_.commit(size);
        return true;
    }
    return false;
}

}  // namespace isomer::runtime
