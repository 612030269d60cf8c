// The symmetric heap, and static data as symmetric memory.
#include <algorithm>
#include <array>
#include <cstring>

#include "../harness/values.hpp"

using namespace conformance;

namespace {

constexpr std::size_t mebibyte = 1 << 20;

bool aligned(const void* address, std::size_t alignment = alignof(std::max_align_t)) {
    return reinterpret_cast<std::uintptr_t>(address) % alignment == 0;
}

// Uses both ends of a new block from another PE, with no barrier but the allocation's own.
void check_usable(void* block, std::size_t size) {
    REQUIRE(block != nullptr);
    auto* first = static_cast<unsigned char*>(block);
    unsigned char* last = first + size - 1;
    shmem_uchar_p(first, me % 100 + 1, next_pe());
    if (last != first) shmem_uchar_p(last, me % 100 + 1, next_pe());
    shmem_barrier_all();
    CHECK_EQUAL(*first, previous_pe() % 100 + 1);
    CHECK_EQUAL(*last, previous_pe() % 100 + 1);
}

}  // namespace

CASE(memory, malloc_and_hints) {
    for (const std::size_t size : {1, 24, 4097, 300'000}) {
        const Trying trying("%zu bytes", size);
        void* block = shmem_malloc(size);
        CHECK(aligned(block));
        check_usable(block, size);
        shmem_free(block);
    }
    for (const long hints :
         std::array<long, 4>{0, SHMEM_MALLOC_ATOMICS_REMOTE, SHMEM_MALLOC_SIGNAL_REMOTE,
                             SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE}) {
        void* block = shmem_malloc_with_hints(100, hints);
        CHECK(aligned(block));
        check_usable(block, 100);
        shmem_free(block);
    }
}

CASE(memory, align) {
    const Symmetric<char> misaligns_what_follows(24);
    for (std::size_t alignment = sizeof(void*); alignment <= 2 * mebibyte; alignment *= 8) {
        const Trying trying("alignment %zu", alignment);
        void* block = shmem_align(alignment, 40);
        CHECK(aligned(block, alignment));
        check_usable(block, 40);
        shmem_free(block);
    }
}

CASE(memory, calloc_clears_used_memory) {
    for (const std::size_t size : {24UL, 9000UL, 2 * mebibyte + 24}) {
        void* used = shmem_malloc(size);
        REQUIRE(used != nullptr);
        std::memset(used, 0xff, size);
        shmem_free(used);
        auto* block = static_cast<unsigned char*>(shmem_calloc(size / 8, 8));
        REQUIRE(block != nullptr);
        // The clearing comes before the barrier, so it cannot erase this put.
        shmem_uchar_p(&block[size - 1], 7, next_pe());
        shmem_barrier_all();
        Bytes expected(size);
        expected.back() = 7;
        CHECK_BYTES(block, expected.data(), size);
        shmem_free(block);
    }
}

CASE(memory, realloc_keeps_contents) {
    const Bytes contents = drawn(type_of<long>, mebibyte / sizeof(long), {.key = 1, .party = me});
    std::size_t size = 10;
    void* block = shmem_realloc(nullptr, size);
    const Symmetric<char> obstacle;
    for (const std::size_t new_size : {11UL, 5000UL, mebibyte, 100UL, 100UL, 70'000UL, 1UL}) {
        check_usable(block, size);
        std::memcpy(block, contents.data(), size);
        block = shmem_realloc(block, new_size);
        REQUIRE(block != nullptr);
        CHECK_BYTES(block, contents.data(), std::min(size, new_size));
        size = new_size;
        shmem_barrier_all();
    }
    CHECK(shmem_realloc(block, 0) == nullptr);
}

// One PE alone makes these calls, so a barrier in any of them would leave it behind for good.
CASE(memory, empty_requests_have_no_barrier) {
    if (me != 0) return;
    CHECK(shmem_malloc(0) == nullptr);
    CHECK(shmem_calloc(0, 8) == nullptr);
    CHECK(shmem_calloc(8, 0) == nullptr);
    CHECK(shmem_align(64, 0) == nullptr);
    CHECK(shmem_malloc_with_hints(0, SHMEM_MALLOC_ATOMICS_REMOTE) == nullptr);
    CHECK(shmem_realloc(nullptr, 0) == nullptr);
    shmem_free(nullptr);
}

CASE(memory, impossible_requests_give_null) {
    const Symmetric<long> kept;
    *kept = 42;
    shmem_sync_all();
    for (const std::size_t size : {SIZE_MAX, SIZE_MAX - 4095, SIZE_MAX / 2 + 1, SIZE_MAX / 16}) {
        const Trying trying("%zu bytes", size);
        CHECK(shmem_malloc(size) == nullptr);
        CHECK(shmem_align(4096, size) == nullptr);
        CHECK(shmem_calloc(size, 2) == nullptr);
        CHECK(shmem_realloc(kept, size) == nullptr);
    }
    CHECK_EQUAL(shmem_long_g(kept, next_pe()), 42);
}

CASE(memory, allocation_completes_puts) {
    static std::array<int, 2> arrived;
    shmem_int_p(&arrived[0], 1, next_pe());
    void* block = shmem_malloc(8);
    CHECK_EQUAL(arrived[0], 1);
    shmem_int_p(&arrived[1], 2, next_pe());
    shmem_free(block);
    CHECK_EQUAL(arrived[1], 2);
}

CASE(memory, deprecated_names) {
    auto* block = static_cast<char*>(shmalloc(100));
    check_usable(block, 100);
    block[50] = 'x';
    block = static_cast<char*>(shrealloc(block, 9000));
    check_usable(block, 9000);
    CHECK_EQUAL(block[50], 'x');
    void* page = shmemalign(4096, 10);
    CHECK(aligned(page, 4096));
    check_usable(page, 10);
    shfree(page);
    shfree(block);
}

// If the heap grows in steps, early blocks must stay put, and transfers must cross the seams.
CASE(memory, growing_heap) {
    const Symmetric<long> early;
    const Context context;
    std::vector<void*> blocks;
    for (const std::size_t size : {mebibyte, 5 * mebibyte, 30 * mebibyte, 130 * mebibyte}) {
        const Trying trying("%zu bytes", size);
        shmem_ctx_long_atomic_inc(context, early, next_pe());
        auto* block = static_cast<long*>(blocks.emplace_back(shmem_malloc(size)));
        check_usable(block, size);

        constexpr std::size_t samples = 8;
        const auto stride = static_cast<std::ptrdiff_t>(size / sizeof(long) / samples);
        std::array<long, samples> sent{};
        std::array<long, samples> returned{};
        type_of<long>->fill(sent.data(), samples, {.key = size, .party = me});
        shmem_ctx_long_iput(context, block + 1, sent.data(), stride, 1, samples, next_pe());
        shmem_ctx_quiet(context);
        shmem_long_iget(returned.data(), block + 1, 1, stride, samples, next_pe());
        CHECK_ARRAY(type_of<long>, returned.data(), sent.data(), samples);
        CHECK_EQUAL(shmem_long_atomic_fetch(block + 1 + stride * 7, next_pe()), sent[7]);
    }
    for (void* block : blocks) shmem_free(block);
    CHECK_EQUAL(*early, blocks.size());
}

CASE(memory, static_data_of_every_kind) {
    static std::array<long, 3> initialized = {11, 12, 13};
    static std::array<long, 100'000> zeroed;
    static const std::array<long, 3> constant = {21, 22, 23};
    // Holding an address makes it read-only only after relocation, in yet another segment.
    static const struct {
        const void* address;
        long number;
    } relocated = {&constant, 31};

    CHECK_EQUAL(shmem_long_g(&initialized[2], next_pe()), 13);
    CHECK_EQUAL(shmem_long_g(&zeroed.back(), next_pe()), 0);
    CHECK_EQUAL(shmem_long_g(&constant[1], next_pe()), 22);
    CHECK_EQUAL(shmem_long_g(&relocated.number, next_pe()), 31);
    std::array<long, 3> copy{};
    shmem_long_get(copy.data(), constant.data(), copy.size(), next_pe());
    CHECK(copy == constant);

    shmem_long_p(&initialized[0], me, next_pe());
    shmem_long_atomic_add(&zeroed[50'000], me + 1, next_pe());
    CHECK_EQUAL(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, zeroed.data(), constant.data(), 3), 0);
    CHECK_EQUAL(shmem_long_broadcast(SHMEM_TEAM_WORLD, &zeroed[3], constant.data(), 3, 0), 0);
    shmem_barrier_all();
    CHECK_EQUAL(initialized[0], previous_pe());
    CHECK_EQUAL(zeroed[50'000], previous_pe() + 1);
    CHECK_EQUAL(zeroed[2], 23L * npes);
    CHECK_EQUAL(zeroed[5], 23);
}

// Blocks that overlapped, or lay at different offsets on two PEs, would spoil the contents.
CASE(memory, random_allocations) {
    struct Block {
        void* address = nullptr;
        std::size_t size = 0;
        std::uint64_t key = 0;
    };
    const auto contents = [](const Block& block) {
        return drawn(type_of<unsigned char>, block.size, {block.key});
    };
    Random random(0);
    std::array<Block, 16> blocks;
    for (int step = 0; step < 80; ++step) {
        const Trying trying("step %d", step);
        Block& block = blocks.at(random.below(blocks.size()));
        const std::size_t size = 1 + random.below(1 << random.below(16));
        const Bytes old = contents(block);
        CHECK_BYTES(block.address, old.data(), block.size);
        if (random.below(3) == 0) {
            block.address = shmem_realloc(block.address, size);
            REQUIRE(block.address != nullptr);
            CHECK_BYTES(block.address, old.data(), std::min(size, block.size));
            shmem_sync_all();
        } else {
            shmem_free(block.address);
            const std::size_t alignment = 8UL << random.below(8);
            block.address = shmem_align(alignment, size);
            REQUIRE(block.address != nullptr);
            CHECK(aligned(block.address, alignment));
        }
        block = {block.address, size, random.bits()};
        shmem_putmem(block.address, contents(block).data(), size, next_pe());
        shmem_barrier_all();
    }
    for (const Block& block : blocks) {
        CHECK_BYTES(block.address, contents(block).data(), block.size);
        shmem_free(block.address);
    }
}
