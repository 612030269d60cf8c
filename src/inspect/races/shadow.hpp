// The accesses to this PE's memory that a later one might race with, by address.
//
// A page has one list whose masks count its lines, and each line one whose masks count its bytes.
// So a long access costs an entry for each page, and a short one is still exact.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <unordered_map>

#include "inspect/races/access.hpp"
#include "inspect/races/clock.hpp"

namespace isomer::inspect::races {

struct Entry {
    std::uint64_t mask;
    Moment issued;
    Moment done;  // `never` while only its stream can tell.
    Site site;
    std::uint32_t stream;  // 0 for none.
};

// The part of one list that a range of bytes meets.
struct Patch {
    std::vector<Entry>& entries;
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
    void visit(std::uintptr_t start, std::size_t size, Visit visit) {
        for (const std::uintptr_t end = start + size; start < end;) {
            const std::uintptr_t base = start / page_size * page_size;
            const std::size_t high = std::min(end - base, page_size);
            visit_page(page_at(base), base, start - base, high, visit);
            start = base + page_size;
        }
    }

    // The memory is about to be something else.
    void forget(std::uintptr_t start, std::size_t size) {
        const auto clear = [](const Patch& patch) {
            for (Entry& entry : patch.entries) entry.mask &= ~patch.touched;
            std::erase_if(patch.entries, [](const Entry& entry) { return entry.mask == 0; });
        };
        for (const std::uintptr_t end = start + size; start < end;) {
            const std::uintptr_t base = start / page_size * page_size;
            const std::size_t high = std::min(end - base, page_size);
            if (start == base && high == page_size) {
                pages_.erase(base);
                recent(base) = {};
            } else if (const auto page = pages_.find(base); page != pages_.end()) {
                visit_page(page->second, base, start - base, high, clear);
            }
            start = base + page_size;
        }
    }

private:
    static constexpr std::size_t line = 64;
    static constexpr std::size_t page_size = line * line;

    using Lines = std::array<std::vector<Entry>, line>;
    struct Page {
        std::vector<Entry> whole_lines;
        std::unique_ptr<Lines> lines;
        std::uint64_t lines_used = 0;
    };
    using Recent = std::pair<std::uintptr_t, Page*>;

    static std::uint64_t bits(std::size_t low, std::size_t high) {
        return low < high ? ~std::uint64_t{0} >> (line - (high - low)) << low : 0;
    }

    Recent& recent(std::uintptr_t base) { return recent_[base / page_size % recent_.size()]; }
    Page& page_at(std::uintptr_t base) {
        Recent& known = recent(base);
        if (known.first != base || known.second == nullptr) known = {base, &pages_[base]};
        return *known.second;
    }

    template <class Visit>
    static void visit_page(Page& page, std::uintptr_t base, std::size_t low, std::size_t high,
                           Visit& visit) {
        const std::uint64_t touched = bits(low / line, (high + line - 1) / line);
        const std::uint64_t covered = bits((low + line - 1) / line, high / line);
        if (covered != 0 || !page.whole_lines.empty())
            visit(Patch{page.whole_lines, touched, covered, covered != 0, base, line});

        page.lines_used |= touched & ~covered;
        for (std::uint64_t left = touched & page.lines_used; left != 0; left &= left - 1) {
            if (!page.lines) page.lines = std::make_unique<Lines>();
            const std::size_t index = std::countr_zero(left);
            const std::size_t first = index * line;
            const std::uint64_t bytes =
                bits(std::max(low, first) - first, std::min(high - first, line));
            const bool is_home = (covered >> index & 1) == 0;
            visit(Patch{(*page.lines)[index], bytes, bytes, is_home, base + first, 1});
        }
    }

    std::unordered_map<std::uintptr_t, Page> pages_;
    std::vector<Recent> recent_ = std::vector<Recent>(16384);
};

}  // namespace isomer::inspect::races
