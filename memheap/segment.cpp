#include "memheap/segment.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"

namespace isomer::memheap {
namespace {

// Older headers lack these.
constexpr int populate_advice = 22;  // MADV_POPULATE_READ
constexpr int collapse_advice = 25;  // MADV_COLLAPSE, from Linux 6.1

}  // namespace

// The file ends there, or else mlockall would fill the whole reserve.
void Segment::back(std::size_t size) const {
    if (backing.file != nullptr) backing.file->resize(backing.offset + align_up(size, huge_page));
}

void Segment::commit(std::size_t size) {
    back(size);
    if (kind == MemoryKind::heap) madvise(start, align_up(size, huge_page), MADV_DODUMP);
    allocator->grow(size);
    size_.store(size, std::memory_order_release);
}

void Segment::advise(std::byte* copy) const {
    madvise(copy, reserve, MADV_DONTDUMP);  // Dumping a hole would fill it.
    if (kind == MemoryKind::heap) madvise(copy, reserve, MADV_HUGEPAGE);
}

void Segment::prefer_huge_pages_next_door() const {
    for (std::byte* copy : bases_) {
        if (copy != nullptr) madvise(copy, reserve, MADV_HUGEPAGE);
    }
}

void Segment::set_members(std::vector<bool> members, std::function<std::string(int)> why_not) {
    members_ = std::move(members);
    first_member_ = static_cast<int>(std::ranges::find(members_, true) - members_.begin());
    why_not_ = std::move(why_not);
    for (int pe = 0; pe < std::ssize(bases_); ++pe) {
        if (!has_member(pe)) bases_[pe] = nullptr;
    }
}

void Segment::reject(int pe) const { throw Error(why_not_(pe)); }

bool Segment::map_peer(int pe, int file) {
    // A huge page can only be mapped as one at an aligned address.
    Mapping mapping =
        Mapping::shared(file, backing.offset, std::max(reserve, page_size()), huge_page);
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

// Other libraries' registration caches watch madvise, and would not see a hole punched in the file.
void Segment::discard(std::size_t offset, std::size_t size) const {
    madvise(start + offset, size, MADV_REMOVE);
}

// Unlike a fault, collapsing does not depend on shmem_enabled, whose default is "never". It needs
// one page of each huge page to exist.
bool Segment::make_huge(std::size_t offset, std::size_t size) const {
    for (std::size_t at = offset; at < offset + size; at += huge_page) {
        madvise(start + at, page_size(), populate_advice);
    }
    return madvise(start + offset, size, collapse_advice) == 0 || errno != ENOMEM;
}

}  // namespace isomer::memheap
