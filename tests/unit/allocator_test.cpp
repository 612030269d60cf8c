#include "memheap/allocator.hpp"

#include <map>
#include <random>

#include "catch.hpp"

using namespace isomer;
using memheap::Allocator;

namespace {

// The live blocks, by offset.
class Model {
public:
    bool is_free(std::size_t offset, std::size_t size) const {
        const auto next = blocks.lower_bound(offset);
        if (next != blocks.end() && next->first < offset + size) return false;
        return next == blocks.begin() || std::prev(next)->first + std::prev(next)->second <= offset;
    }

    std::size_t largest_gap(std::size_t capacity) const {
        std::size_t largest = 0;
        std::size_t end = 0;
        for (const auto& [offset, size] : blocks) {
            largest = std::max(largest, offset - end);
            end = offset + size;
        }
        return std::max(largest, capacity - end);
    }

    std::map<std::size_t, std::size_t> blocks;
};

std::size_t rounded(std::size_t size) { return align_up(size, Allocator::granule); }

}  // namespace

TEST_CASE("the allocator agrees with a simple model") {
    const unsigned seed = GENERATE(1, 2, 3, 4);
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    constexpr std::size_t capacity = 4 * MiB;
    Allocator allocator;
    allocator.grow(capacity);
    Model model;
    std::size_t used = 0;
    int refusals = 0;

    for (int step = 0; step < 20000; ++step) {
        const std::size_t size = 1 + random() % (std::size_t{1} << (random() % 19));
        const std::uint64_t action = model.blocks.empty() ? 0 : random() % 8;
        if (action < 4) {
            const std::size_t alignment = Allocator::granule << (action == 3 ? random() % 10 : 0);
            const std::size_t offset = allocator.allocate(size, alignment);
            if (offset != Allocator::no_room) {
                REQUIRE((offset % alignment == 0 && offset + size <= capacity));
                REQUIRE(model.is_free(offset, rounded(size)));
                used += model.blocks[offset] = rounded(size);
            } else {
                // Size classes may overlook a gap that fits by less than a sixteenth.
                REQUIRE(model.largest_gap(capacity) < (rounded(size) + alignment) * 17 / 16);
                ++refusals;
            }
        } else {
            auto block = model.blocks.lower_bound(random() % capacity);
            if (block == model.blocks.end()) block = model.blocks.begin();
            const auto [offset, old_size] = *block;
            REQUIRE(allocator.size_of(offset) == old_size);
            model.blocks.erase(block);
            used -= old_size;
            if (action == 4) {
                const bool fits = model.is_free(offset, rounded(size)) && offset + size <= capacity;
                REQUIRE(allocator.resize(offset, size) == fits);
                used += model.blocks[offset] = fits ? rounded(size) : old_size;
            } else {
                allocator.release(offset);
                REQUIRE(allocator.size_of(offset) == 0U);
            }
        }
        REQUIRE(allocator.used() == used);
    }
    CHECK(refusals > 0);

    for (const auto& [offset, size] : model.blocks) allocator.release(offset);
    CHECK(allocator.allocate(capacity) == 0U);
}

TEST_CASE("growing to capacity_for makes room, and a byte less does not") {
    Allocator allocator;
    allocator.grow(KiB);
    REQUIRE(allocator.allocate(100) == 0U);
    const std::size_t needed = allocator.capacity_for(MiB, 4 * KiB);
    allocator.grow(needed - 1);
    CHECK(allocator.allocate(MiB, 4 * KiB) == Allocator::no_room);
    allocator.grow(needed);
    CHECK(allocator.allocate(MiB, 4 * KiB) == 4 * KiB);
    CHECK(allocator.allocate(64) == 128U);  // The padding is not lost.
}

TEST_CASE("a free block serves any request that fits, however much smaller") {
    for (std::size_t freed = 64; freed < std::size_t{1} << 60; freed *= 2) {
        for (std::size_t wanted = 64; wanted <= freed; wanted *= 2) {
            CAPTURE(freed, wanted);
            Allocator allocator;
            allocator.grow(freed + 64);
            REQUIRE(allocator.allocate(freed) == 0U);
            REQUIRE(allocator.allocate(64) == freed);
            allocator.release(0);
            REQUIRE(allocator.allocate(wanted) == 0U);
        }
    }
}
