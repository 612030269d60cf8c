#include "inspect/check/quarantine.hpp"

#include <algorithm>

// Null unless the program was built with AddressSanitizer.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(
    const volatile void* start, std::size_t size);
[[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(
    const volatile void* start, std::size_t size);
}

namespace isomer::inspect::check {
namespace {

constexpr std::byte seal_pattern{0xa5};

void unpoison(std::span<const std::byte> bytes) {
    if (__asan_unpoison_memory_region != nullptr)
        __asan_unpoison_memory_region(bytes.data(), bytes.size());
}

}  // namespace

Quarantine::~Quarantine() {
    heap_.set_guard(nullptr);
    for (const auto& [block, sealed] : seals_) unpoison(sealed);
}

void* Quarantine::make(std::size_t size, bool is_new, FunctionRef<void*(std::size_t)> attempt) {
    if (size > heap_.limit()) return nullptr;
    void* block = attempt(size + memheap::Allocator::granule);
    while (block == nullptr && !kept_.empty()) reuse_oldest();
    if (block == nullptr) block = attempt(size);
    // Fresh memory is zero, and so would pass for a pSync that had been initialised.
    if (is_new && block != nullptr && size == SHMEM_SYNC_SIZE * sizeof(long))
        static_cast<unsigned long*>(block)[SHMEM_SYNC_SIZE - 1] = 0xa5a5a5a5a5a5a5a5;
    return block;
}

void Quarantine::keep(void* block) {
    constexpr std::size_t most_blocks = 256;
    constexpr std::size_t most_bytes = 16 * MiB;
    if (heap_.size_of(block) > most_bytes) return heap_.reuse(block);
    kept_.push_back(block);
    kept_bytes += heap_.size_of(block);
    while (kept_.size() > most_blocks || kept_bytes > most_bytes) reuse_oldest();
}

void Quarantine::reuse_oldest() {
    void* block = kept_.front();
    const std::size_t size = heap_.size_of(block);
    unseal(block);
    kept_.pop_front();
    kept_bytes -= size;
    heap_.reuse(block);
    heap_.retire(block, size);
}

bool Quarantine::is_in_heap(const void* block) const {
    const auto location = objects_.segments().locate(block, 1);
    return location && &objects_.segments().of(*location) == &objects_.segments().heap();
}

void Quarantine::seal(const void* block, std::size_t from) {
    auto* start = static_cast<std::byte*>(const_cast<void*>(block));
    const std::span<std::byte> sealed = seals_[block] = {start + from, heap_.size_of(block) - from};
    std::ranges::fill(sealed, seal_pattern);
    if (__asan_poison_memory_region != nullptr)
        __asan_poison_memory_region(sealed.data(), sealed.size());
}

void Quarantine::seal_gap(const void* block, std::size_t size) {
    if (is_in_heap(block)) seal(block, size);
}

void Quarantine::seal_if_kept(const void* block) {
    if (has_just_kept(block)) seal(block, 0);
}

void Quarantine::unseal(const void* block) {
    if (!is_in_heap(block)) return;
    if (const auto seal = seals_.extract(block)) verify(seal.mapped());
}

void Quarantine::verify_all() const {
    for (const auto& [block, sealed] : seals_) verify(sealed);
}

void Quarantine::verify(std::span<const std::byte> sealed) const {
    unpoison(sealed);
    const auto changed =
        std::ranges::find_if(sealed, [](std::byte byte) { return byte != seal_pattern; });
    if (changed != sealed.end()) objects_.reject_store(&*changed);
}

}  // namespace isomer::inspect::check
