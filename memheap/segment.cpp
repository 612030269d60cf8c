#include "memheap/segment.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace isomer::memheap {
namespace {

// Below these sizes, writing the memory or keeping it is cheaper than faulting it in again.
constexpr std::size_t smallest_sparse_range = 1 * MiB;
constexpr std::size_t smallest_retired_range = 32 * MiB;

}  // namespace

// The file ends there, or else mlockall would fill the whole reserve.
void Segment::back(std::size_t size) const {
    if (backing.file != nullptr) backing.file->resize(backing.offset + align_up(size, huge_page));
}

void Segment::commit(std::size_t size) {
    back(size);
    madvise(start, align_up(size, page_size()), MADV_DODUMP);
    allocator->grow(size);
    size_.store(size, std::memory_order_release);
}

void Segment::advise(std::byte* copy) const {
    madvise(copy, reserve, MADV_DONTDUMP);  // Dumping a hole would fill it.
    if (kind == MemoryKind::heap) madvise(copy, reserve, MADV_HUGEPAGE);
}

void Segment::set_members(std::vector<bool> members, std::function<std::string(int)> why_not) {
    members_ = std::move(members);
    why_not_ = std::move(why_not);
    for (int pe = 0; pe < std::ssize(bases_); ++pe) {
        if (!has_member(pe)) bases_[pe] = nullptr;
    }
}

void Segment::reject(int pe) const { throw Error(why_not_(pe)); }

bool Segment::map_peer(int pe, int file) {
    Mapping mapping(nullptr, std::max(reserve, page_size()), PROT_READ | PROT_WRITE, MAP_SHARED,
                    file, backing.offset);
    if (!mapping) return false;
    advise(bases_[pe] = mapping.start());
    peers_.emplace_back(pe, std::move(mapping));
    return true;
}

void Segment::set_islands(std::vector<int> islands, int my_pe) {
    islands_ = std::move(islands);
    mapped_by_all_ = std::ranges::count(islands_, 0) == std::ssize(islands_);
    std::erase_if(peers_, [&](const auto& peer) {
        if (island_of(peer.first) != island_of(my_pe)) bases_[peer.first] = nullptr;
        return bases_[peer.first] == nullptr;
    });
}

void Segment::zero(std::size_t offset, std::size_t size) const {
    if (pinned || size < smallest_sparse_range) {
        std::memset(start + offset, 0, size);
        return;
    }
    const std::size_t first_page = align_up(offset, page_size());
    const std::size_t pages_end = align_down(offset + size, page_size());
    std::memset(start + offset, 0, first_page - offset);
    backing.file->discard(backing.offset + first_page, pages_end - first_page);
    std::memset(start + pages_end, 0, offset + size - pages_end);
}

void Segment::copy(std::size_t to, std::size_t from, std::size_t size) const {
    if (pinned || size < smallest_retired_range) {
        std::memcpy(start + to, start + from, size);
        return;
    }
    zero(to, size);
    const std::size_t source = backing.offset + from;
    backing.file->for_each_touched(source, size, [&](std::size_t at, std::size_t length) {
        std::memcpy(start + to + (at - source), start + from + (at - source), length);
    });
}

void Segment::retire(std::size_t offset, std::size_t size) const {
    if (!pinned && size >= smallest_retired_range) zero(offset, size);
}

}  // namespace isomer::memheap
