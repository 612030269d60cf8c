// The accesses to this PE's memory that a later one might race with, by address.
//
// A page has one list whose masks count its lines, and each line one whose masks count its bytes.
// So a long access costs an entry for each page, and a short one is still exact.
#pragma once

#include <memory_resource>
#include <unordered_map>

#include "inspect/prefetch.hpp"
#include "inspect/races/entries.hpp"

namespace isomer::inspect::races {

// The part of one list that a range of bytes meets.
struct Patch {
    Entries& entries;
    std::uint64_t touched;
    std::uint64_t covered;  // Wholly inside the range.
    bool is_home;           // An access to the range is entered here, as `covered`.
    std::uintptr_t start;
    std::size_t unit;
};

class Shadow {
public:
    // Calls `visit(patch)` for each list that has, or would get, an entry in the range.
    template <class Visit>
    [[gnu::always_inline]] void visit(std::uintptr_t start, std::size_t size, const Visit& visit) {
        if (size == 0 || size == line || start % line + size > line)
            return visit_pages(start, size, visit);
        // Most accesses are to a part of one line.
        const std::uintptr_t base = start / page_size * page_size;
        const std::size_t index = (start - base) / line;
        Page& page = page_at(base);
        if (page.whole_lines.size() > 0)
            visit(Patch{page.whole_lines, bits(index, index + 1), 0, false, base, line});
        const std::uint64_t bytes = ((std::uint64_t{1} << size) - 1) << start % line;
        visit(Patch{page.use_line(index), bytes, bytes, true, start - start % line, 1});
    }

    Entry& add_to(Entries& entries) { return pool_.add_to(entries); }

    // Starts to fetch what a short access there will visit.
    void prefetch(std::uintptr_t address) {
        const auto [base, page] = recent(address);
        if (address - base >= page_size || page == nullptr || !page->lines) return;
        const Entries& entries = (*page->lines)[(address - base) / line];
        for (std::size_t i = 0; i < entries.size(); i += cache_line / sizeof(Entry))
            prefetch_to_read(entries.begin() + i);
    }

    // The memory is about to be something else.
    void forget(std::uintptr_t start, std::size_t size) {
        const auto clear = [&](const Patch& patch) {
            for (Entry* entry = patch.entries.end(); entry != patch.entries.begin();) {
                if (((--entry)->mask &= ~patch.touched) == 0) patch.entries.remove(*entry);
            }
            if (patch.entries.size() == 0) pool_.take_back(patch.entries);
        };
        for (const std::uintptr_t end = start + size; start < end;) {
            const std::uintptr_t base = start / page_size * page_size;
            const std::size_t high = std::min(end - base, page_size);
            if (const auto page = pages_.find(base); page != pages_.end()) {
                visit_page(page->second, base, start - base, high, clear);
                if (start == base && high == page_size) {
                    pages_.erase(page);
                    recent(base) = {};
                }
            }
            start = base + page_size;
        }
    }

private:
    static constexpr std::size_t line = 64;
    static constexpr std::size_t page_size = line * line;
    static constexpr std::size_t most_recent = 16384;

    using Lines = std::array<Entries, line>;
    struct Page {
        Entries whole_lines;
        std::unique_ptr<Lines> lines;
        std::uint64_t lines_used = 0;

        Entries& use_line(std::size_t index) {
            if (!lines) lines = std::make_unique<Lines>();
            lines_used |= std::uint64_t{1} << index;
            return (*lines)[index];
        }
    };
    using Recent = std::pair<std::uintptr_t, Page*>;

    static std::uint64_t bits(std::size_t low, std::size_t high) {
        return low < high ? ~std::uint64_t{0} >> (line - (high - low)) << low : 0;
    }

    Recent& recent(std::uintptr_t base) { return recent_[base / page_size % most_recent]; }
    Page& page_at(std::uintptr_t base) {
        Recent& known = recent(base);
        if (known.first != base || known.second == nullptr) known = {base, &find_page(base)};
        return *known.second;
    }

    [[gnu::noinline]] Page& find_page(std::uintptr_t base) { return pages_[base]; }

    template <class Visit>
    [[gnu::noinline]] void visit_pages(std::uintptr_t start, std::size_t size, const Visit& visit) {
        for (const std::uintptr_t end = start + size; start < end;) {
            const std::uintptr_t base = start / page_size * page_size;
            const std::size_t high = std::min(end - base, page_size);
            visit_page(page_at(base), base, start - base, high, visit);
            start = base + page_size;
        }
    }

    template <class Visit>
    static void visit_page(Page& page, std::uintptr_t base, std::size_t low, std::size_t high,
                           const Visit& visit) {
        const std::uint64_t touched = bits(low / line, (high + line - 1) / line);
        const std::uint64_t covered = bits((low + line - 1) / line, high / line);
        if (covered != 0 || page.whole_lines.size() > 0)
            visit(Patch{page.whole_lines, touched, covered, covered != 0, base, line});

        for (std::uint64_t left = touched & (page.lines_used | ~covered); left != 0;
             left &= left - 1) {
            const std::size_t index = std::countr_zero(left);
            const std::size_t first = index * line;
            const std::uint64_t bytes =
                bits(std::max(low, first) - first, std::min(high - first, line));
            const bool is_home = (covered >> index & 1) == 0;
            visit(Patch{page.use_line(index), bytes, bytes, is_home, base + first, 1});
        }
    }

    EntryPool pool_;
    std::pmr::unsynchronized_pool_resource page_memory_;  // Keeps them close together.
    std::pmr::unordered_map<std::uintptr_t, Page> pages_{&page_memory_};
    std::vector<Recent> recent_ = std::vector<Recent>(most_recent);
};

}  // namespace isomer::inspect::races
