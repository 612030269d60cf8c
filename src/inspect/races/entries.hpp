// The shadow's many short lists. They are visited at random, so what they cost is the cache lines
// and pages that they take up.
#pragma once

#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

#include "base/cpu.hpp"
#include "inspect/races/clock.hpp"
#include "inspect/races/site_numbers.hpp"

namespace isomer::inspect::races {

struct Entry {
    std::uint64_t mask;
    Moment issued;
    Moment done;  // `never` while only its stream can tell.
    SiteNumber site;
    std::uint32_t stream;  // 0 for none.
};
static_assert(cache_line % sizeof(Entry) == 0);

// In no order. Only the pool that gave it room can give it more, or take it back.
class Entries {
public:
    Entry* begin() const { return first_; }
    Entry* end() const { return first_ + size_; }
    std::size_t size() const { return size_; }
    // The last takes its place.
    void remove(Entry& entry) { entry = first_[--size_]; }

private:
    friend class EntryPool;

    Entry* first_ = nullptr;
    std::uint32_t size_ = 0;
    std::uint32_t capacity_ = 0;  // A power of two.
};

class EntryPool {
public:
    Entry& add_to(Entries& list) {
        if (list.size_ == list.capacity_) grow(list);
        return list.first_[list.size_++];
    }

    void take_back(Entries& list) {
        if (list.capacity_ > 0) spares_[std::countr_zero(list.capacity_)].push_back(list.first_);
        list = {};
    }

private:
    static constexpr std::size_t chunk_size = 2 * MiB;  // A huge page.

    struct Free {
        void operator()(Entry* chunk) const { std::free(chunk); }
    };

    [[gnu::noinline]] void grow(Entries& list) {
        Entries larger = list;
        larger.capacity_ = std::max<std::uint32_t>(2 * list.capacity_, cache_line / sizeof(Entry));
        larger.first_ = take(larger.capacity_);
        std::ranges::copy(list, larger.first_);
        take_back(list);
        list = larger;
    }

    Entry* take(std::size_t count) {
        if (std::vector<Entry*>& spares = spares_[std::countr_zero(count)]; !spares.empty()) {
            Entry* spare = spares.back();
            spares.pop_back();
            return spare;
        }
        if (count > unused_.size()) add_chunk(std::max(chunk_size, count * sizeof(Entry)));
        return std::exchange(unused_, unused_.subspan(count)).data();
    }

    void add_chunk(std::size_t size) {
        auto* chunk = static_cast<Entry*>(std::aligned_alloc(chunk_size, size));
        if (chunk == nullptr) throw std::bad_alloc();
        // A program that touches little pays only for that.
        if (!chunks_.empty()) madvise(chunk, size, MADV_HUGEPAGE);
        chunks_.emplace_back(chunk);
        unused_ = {chunk, size / sizeof(Entry)};
    }

    std::vector<std::unique_ptr<Entry, Free>> chunks_;
    std::span<Entry> unused_;                     // Of the last.
    std::array<std::vector<Entry*>, 32> spares_;  // By the logarithm of their capacity.
};

}  // namespace isomer::inspect::races
