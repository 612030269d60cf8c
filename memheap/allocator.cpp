#include "memheap/allocator.hpp"

#include <bit>
#include <utility>

namespace isomer::memheap {
namespace {

constexpr unsigned class_bits = 4;

std::size_t class_of(std::size_t size) {
    const std::size_t granules = size / Allocator::granule;
    const std::size_t shift = std::bit_width(granules >> (class_bits + 1));
    return (shift << class_bits) + (granules >> shift);
}

}  // namespace

std::size_t Allocator::allocate(std::size_t size, std::size_t alignment) {
    size = align_up(size, granule);
    Index block = find_free(size, alignment);
    if (block != none) {
        delist(block);
    } else if (const std::size_t end = capacity_for(size, alignment); end <= capacity_) {
        block = insert_after(last_, top(), end - top());
    } else {
        return no_room;
    }

    const std::size_t offset = align_up(blocks_[block].offset, alignment);
    if (const std::size_t padding = offset - blocks_[block].offset; padding > 0) {
        const Index skipped = block;
        block = split(skipped, padding);
        make_free(skipped);
    }
    trim(block, size);
    add_live(block);
    used_ += size;
    return offset;
}

std::size_t Allocator::capacity_for(std::size_t size, std::size_t alignment) const {
    return align_up(top(), alignment) + align_up(size, granule);
}

std::size_t Allocator::size_of(std::size_t offset) const {
    const Index block = find_live(offset);
    return block == none ? 0 : blocks_[block].size;
}

void Allocator::release(std::size_t offset) {
    const Index block = take_live(offset);
    used_ -= blocks_[block].size;
    make_free(block);
}

bool Allocator::resize(std::size_t offset, std::size_t size) {
    size = align_up(size, granule);
    const Index block = find_live(offset);
    const std::size_t old_size = blocks_[block].size;
    if (size > old_size && block == last_) {
        if (offset + size > capacity_) return false;
        blocks_[block].size = size;
    } else if (size > old_size) {
        const Index next = blocks_[block].after;
        if (!blocks_[next].free || end_of(next) < offset + size) return false;
        delist(next);
        absorb_next(block);
    }
    trim(block, size);
    used_ += size - old_size;
    return true;
}

// Fibonacci hashing spreads offsets of any stride evenly.
std::size_t Allocator::bucket_of(std::size_t offset) const {
    return offset / granule * 0x9E37'79B9'7F4A'7C15 >> (64 - std::countr_zero(buckets_.size()));
}

Allocator::Index Allocator::find_live(std::size_t offset) const {
    Index block = buckets_[bucket_of(offset)];
    while (block != none && blocks_[block].offset != offset) block = blocks_[block].next_live;
    return block;
}

void Allocator::add_live(Index block) {
    const auto chain = [this](Index added) {
        blocks_[added].next_live = std::exchange(buckets_[bucket_of(blocks_[added].offset)], added);
    };
    if (++live_count_ > buckets_.size() / 2) {
        for (Index next : std::exchange(buckets_, std::vector(2 * buckets_.size(), none))) {
            while (next != none) chain(std::exchange(next, blocks_[next].next_live));
        }
    }
    chain(block);
}

Allocator::Index Allocator::take_live(std::size_t offset) {
    Index* link = &buckets_[bucket_of(offset)];
    while (blocks_[*link].offset != offset) link = &blocks_[*link].next_live;
    --live_count_;
    return std::exchange(*link, blocks_[*link].next_live);
}

// Looks at the first block of each class from the request's own upwards. Any block one class
// above size + alignment fits, so the search is short.
Allocator::Index Allocator::find_free(std::size_t size, std::size_t alignment) const {
    for (std::size_t size_class = class_of(size); size_class < class_count; ++size_class) {
        const std::uint64_t from_here = occupied_[size_class / 64] >> (size_class % 64);
        if (from_here == 0) {
            const unsigned later_words = occupied_words_ >> (size_class / 64 + 1);
            if (later_words == 0) break;
            size_class = (size_class | 63) + std::size_t{64} * std::countr_zero(later_words);
            continue;
        }
        size_class += std::countr_zero(from_here);
        const Index block = first_free_[size_class];
        if (align_up(blocks_[block].offset, alignment) + size <= end_of(block)) return block;
    }
    return none;
}

Allocator::Index Allocator::insert_after(Index before, std::size_t offset, std::size_t size) {
    if (spare_.empty()) {
        spare_.push_back(static_cast<Index>(blocks_.size()));
        blocks_.emplace_back();
    }
    const Index block = spare_.back();
    spare_.pop_back();
    const Index after = before == none ? none : blocks_[before].after;
    blocks_[block] = {.offset = offset, .size = size, .before = before, .after = after};
    if (before != none) blocks_[before].after = block;
    (after == none ? last_ : blocks_[after].before) = block;
    return block;
}

// Returns the second part.
Allocator::Index Allocator::split(Index block, std::size_t first_size) {
    const std::size_t second_size = blocks_[block].size - first_size;
    blocks_[block].size = first_size;
    return insert_after(block, end_of(block), second_size);
}

void Allocator::trim(Index block, std::size_t size) {
    if (blocks_[block].size > size) make_free(split(block, size));
}

void Allocator::absorb_next(Index block) {
    const Index next = blocks_[block].after;
    blocks_[block].size += blocks_[next].size;
    remove(next);
}

void Allocator::remove(Index block) {
    const Block& gone = blocks_[block];
    if (gone.before != none) blocks_[gone.before].after = gone.after;
    (gone.after == none ? last_ : blocks_[gone.after].before) = gone.before;
    spare_.push_back(block);
}

void Allocator::make_free(Index block) {
    if (const Index after = blocks_[block].after; after != none && blocks_[after].free) {
        delist(after);
        absorb_next(block);
    }
    if (const Index before = blocks_[block].before; before != none && blocks_[before].free) {
        delist(before);
        absorb_next(before);
        block = before;
    }
    if (block == last_) {
        remove(block);
    } else {
        enlist(block);
    }
}

void Allocator::enlist(Index block) {
    const std::size_t size_class = class_of(blocks_[block].size);
    const Index next = first_free_[size_class];
    blocks_[block].free = true;
    blocks_[block].previous_free = none;
    blocks_[block].next_free = next;
    if (next != none) blocks_[next].previous_free = block;
    first_free_[size_class] = block;
    occupied_[size_class / 64] |= std::uint64_t{1} << (size_class % 64);
    occupied_words_ |= 1U << (size_class / 64);
}

void Allocator::delist(Index block) {
    Block& taken = blocks_[block];
    const std::size_t size_class = class_of(taken.size);
    taken.free = false;
    if (taken.next_free != none) blocks_[taken.next_free].previous_free = taken.previous_free;
    (taken.previous_free == none ? first_free_[size_class]
                                 : blocks_[taken.previous_free].next_free) = taken.next_free;
    if (first_free_[size_class] == none) {
        occupied_[size_class / 64] &= ~(std::uint64_t{1} << (size_class % 64));
        if (occupied_[size_class / 64] == 0) occupied_words_ &= ~(1U << (size_class / 64));
    }
}

}  // namespace isomer::memheap
