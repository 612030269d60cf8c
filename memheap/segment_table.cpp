#include "memheap/segment_table.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <tuple>

#include "base/cpu.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace isomer::memheap {
namespace {

constexpr std::size_t huge_page = 2 * MiB;

// Asking for the same address everywhere keeps programs working that pass heap pointers between
// PEs, as other implementations let them. Nothing in the library relies on getting it.
constexpr std::uintptr_t preferred_address = 0x2000'0000'0000;

// Below these sizes, writing the memory or keeping it is cheaper than faulting it in again.
constexpr std::size_t smallest_sparse_range = 1 * MiB;
constexpr std::size_t smallest_retired_range = 32 * MiB;

}  // namespace

std::size_t Layout::heap_offset() const { return align_up(statics_size + control_size, huge_page); }

std::size_t largest_heap_reserve(Layout wanted, std::size_t host_pes) {
    constexpr std::size_t address_space = std::size_t{1} << 46;
    wanted.heap_reserve = align_up(std::min(wanted.heap_reserve, address_space), huge_page);
    // The heap is counted twice, to leave the program as much address space as we take.
    const auto fits = [&] {
        const std::size_t needed = (wanted.file_size() + wanted.heap_reserve) * host_pes;
        return wanted.file_size() <= BackingFile::size_limit() && needed <= address_space &&
               Mapping::reserve(needed + SegmentTable::heap_alignment);
    };
    while (wanted.heap_reserve > 0 && !fits()) {
        wanted.heap_reserve = align_down(wanted.heap_reserve / 4 * 3, huge_page);
    }
    return wanted.heap_reserve;
}

SegmentTable::SegmentTable(const StaticData& statics, const Layout& layout)
    : statics_(statics), layout_(layout) {
    const std::size_t below_heap = layout.heap_offset() - layout.statics_size;
    const std::size_t size = below_heap + layout.heap_reserve;
    file().resize(layout.file_size());
    reservation_ =
        Mapping::reserve(size + heap_alignment, reinterpret_cast<void*>(preferred_address));
    auto* heap = reinterpret_cast<std::byte*>(align_up(
        reinterpret_cast<std::uintptr_t>(reservation_.start()) + below_heap, heap_alignment));
    std::byte* control = heap - below_heap;
    if (!reservation_ ||
        mmap(control, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE,
             file().descriptor(), static_cast<off_t>(layout.statics_size)) == MAP_FAILED) {
        fail_with_errno(fmt::format("could not reserve {} of address space for the symmetric heap",
                                    format_size(size + heap_alignment)));
    }
    // Dumping a hole would fill it.
    madvise(control, size, MADV_DONTDUMP);
    madvise(heap, layout.heap_reserve, MADV_HUGEPAGE);

    segments_ = {{heap, layout.heap_reserve, layout.heap_offset(), MemoryKind::host},
                 {control, layout.control_size, layout.statics_size, MemoryKind::host}};
    std::size_t file_offset = 0;
    for (const ImageRange& range : statics.image().variables) {
        segments_.push_back({range.start, range.size, file_offset, MemoryKind::host});
        file_offset += range.size;
    }
    for (const ImageRange& range : statics.image().constants) {
        segments_.push_back({range.start, range.size, 0, MemoryKind::constant});
    }
}

// The file outlives us, and the next init expects zeros. After a failed init, though, peers may
// still be using it, and must end by our message rather than by SIGBUS.
SegmentTable::~SegmentTable() {
    if (std::uncaught_exceptions() > 0) return;
    std::ignore = ftruncate(file().descriptor(), static_cast<off_t>(statics_.size()));
}

void SegmentTable::commit_heap(std::size_t size) {
    madvise(segments_[heap_segment].start, align_up(size, page_size()), MADV_DODUMP);
    heap_size_.store(size, std::memory_order_release);
}

void SegmentTable::zero(std::size_t offset, std::size_t size) const {
    std::byte* heap = segments_[heap_segment].start;
    if (pinned_ || size < smallest_sparse_range) {
        std::memset(heap + offset, 0, size);
        return;
    }
    const std::size_t first_page = align_up(offset, page_size());
    const std::size_t pages_end = align_down(offset + size, page_size());
    std::memset(heap + offset, 0, first_page - offset);
    file().discard(layout_.heap_offset() + first_page, pages_end - first_page);
    std::memset(heap + pages_end, 0, offset + size - pages_end);
}

void SegmentTable::copy(std::size_t to, std::size_t from, std::size_t size) const {
    std::byte* heap = segments_[heap_segment].start;
    if (pinned_ || size < smallest_retired_range) {
        std::memcpy(heap + to, heap + from, size);
        return;
    }
    zero(to, size);
    const std::size_t source = layout_.heap_offset() + from;
    file().for_each_touched(source, size, [&](std::size_t at, std::size_t length) {
        std::memcpy(heap + to + (at - source), heap + from + (at - source), length);
    });
}

void SegmentTable::retire(std::size_t offset, std::size_t size) const {
    if (!pinned_ && size >= smallest_retired_range) zero(offset, size);
}

}  // namespace isomer::memheap
