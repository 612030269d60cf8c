// Hands out offsets in a range that can grow. It never touches the memory that they stand for, so
// a stray put cannot corrupt it, and it is deterministic, so every PE gets the same offsets.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/cpu.hpp"

namespace isomer::memheap {

// Free blocks wait in size classes, sixteen to each power of two, with a bitmap of the classes
// that have any. Every operation takes constant time.
class Allocator {
public:
    // Whole cache lines, so that two objects never share one.
    static constexpr std::size_t granule = cache_line;

    // Not an optional, which gcc returns through the stack in a way that waits for all earlier
    // stores, a barrier's contended one among them.
    static constexpr std::size_t no_room = SIZE_MAX;

    Allocator() { first_free_.fill(none); }

    // `size` is nonzero, `alignment` a power of two, and both are below 2^62.
    std::size_t allocate(std::size_t size, std::size_t alignment = granule);
    // The capacity with which `allocate` could not fail.
    std::size_t capacity_for(std::size_t size, std::size_t alignment = granule) const;
    void grow(std::size_t capacity) { capacity_ = capacity; }

    // The rounded size of the live block that starts at `offset`, or 0 if there is none.
    std::size_t size_of(std::size_t offset) const;
    // The next three take the offset of a live block.
    void release(std::size_t offset);
    // Changes the size without moving the block, if there is room.
    bool resize(std::size_t offset, std::size_t size);
    bool is_last(std::size_t offset) const { return find_live(offset) == last_; }

    std::size_t capacity() const { return capacity_; }
    std::size_t used() const { return used_; }

private:
    using Index = std::uint32_t;
    static constexpr Index none = ~Index{0};
    static constexpr std::size_t class_count = 1024;

    struct Block {
        std::size_t offset;
        std::size_t size;
        Index before = none;  // Neighbours by address.
        Index after = none;
        Index previous_free = none;  // Neighbours in the size class.
        Index next_free = none;
        Index next_live = none;  // In the same bucket.
        bool free = false;
    };

    // Everything above the last block, which is always live, is unused.
    std::size_t top() const { return last_ == none ? 0 : end_of(last_); }
    std::size_t end_of(Index block) const { return blocks_[block].offset + blocks_[block].size; }

    std::size_t bucket_of(std::size_t offset) const;
    Index find_live(std::size_t offset) const;
    void add_live(Index block);
    Index take_live(std::size_t offset);

    Index find_free(std::size_t size, std::size_t alignment) const;
    Index insert_after(Index before, std::size_t offset, std::size_t size);
    Index split(Index block, std::size_t first_size);
    void trim(Index block, std::size_t size);
    void absorb_next(Index block);
    void remove(Index block);
    void make_free(Index block);
    void enlist(Index block);
    void delist(Index block);

    std::vector<Block> blocks_;
    std::vector<Index> spare_;
    // Live blocks by offset, chained through the blocks themselves: among a million, the separate
    // nodes of a standard map double the cache misses of a free.
    std::vector<Index> buckets_ = std::vector<Index>(64, none);
    std::size_t live_count_ = 0;
    std::array<Index, class_count> first_free_{};
    std::array<std::uint64_t, class_count / 64> occupied_{};
    unsigned occupied_words_ = 0;  // A bit for each word of `occupied_` that is not zero.
    Index last_ = none;
    std::size_t capacity_ = 0;
    std::size_t used_ = 0;
};

}  // namespace isomer::memheap
