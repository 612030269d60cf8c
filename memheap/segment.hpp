// One range of symmetric memory, and all that is known about reaching each PE's copy of it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "memheap/allocator.hpp"
#include "memheap/backing_file.hpp"
#include "memheap/buffer.hpp"
#include "memheap/location.hpp"
#include "memheap/mapping.hpp"

namespace isomer::memheap {

inline constexpr std::size_t huge_page = 2 * MiB;

enum class MemoryKind : std::uint8_t {
    heap,       // Committed step by step, and handed out by an allocator.
    gpu,        // The same, but the CPU can neither load from it nor store to it.
    control,    // The library's own flags and mailboxes.
    variables,  // The executable's.
    relocated,  // Its constants that hold addresses. Neighbours map a copy of them.
    constants,  // Read-only and the same on every PE, so a get never leaves this one.
};

enum class Use : std::uint8_t { read, write };

struct Backing {
    const BackingFile* file = nullptr;  // Null for constants, and on a GPU.
    std::size_t offset = 0;             // The same in every PE's file.
};

// How the CPU gets at one PE's copy of a GPU's segment: through this PE's GPU, or through that
// PE's. No address means that only the network leads there.
struct GpuCopy {
    Buffer for_transfers;
    Buffer for_atomics;
};

class Segment {
public:
    explicit Segment(MemoryKind its_kind) : kind(its_kind) {}

    const MemoryKind kind;
    std::byte* start = nullptr;
    std::size_t reserve = 0;  // The address space that it may fill.
    Backing backing;
    unsigned number = 0;                   // The same on all its members.
    std::unique_ptr<Allocator> allocator;  // Only a heap has one, on the host or a GPU.
    bool pinned = false;   // A device holds the physical pages, so they must never be replaced.
    bool has_keys = true;  // If not, a peer on another host reaches it by messages alone.

    int gpu = Buffer::host;
    std::vector<GpuCopy> gpu_copies;  // By PE.

    bool is_on_gpu() const { return kind == MemoryKind::gpu; }
    std::size_t size() const { return size_.load(std::memory_order_acquire); }
    // To grow: `back` extends the file, and `commit` then lets the allocator use the new size.
    void back(std::size_t size) const;
    void commit(std::size_t size);
    bool is_writable() const {
        return kind != MemoryKind::constants && kind != MemoryKind::relocated;
    }
    bool allows(Use use) const { return use == Use::read || is_writable(); }
    bool is_same_on_all() const { return kind == MemoryKind::constants; }

    // By default every PE has the segment. `why_not` gives the error for an access to a non-member.
    void set_members(std::vector<bool> members, std::function<std::string(int pe)> why_not);
    bool has_member(int pe) const { return members_.empty() || members_[pe]; }
    int first_member() const { return first_member_; }
    void require_member(int pe) const {
        if (!has_member(pe)) reject(pe);
    }

    // For each PE, where its copy is mapped here, or for this PE's GPU; or null.
    std::byte* const* bases() const { return bases_.data(); }
    // An island is PEs that map each other's copies. It is named by its lowest PE.
    int island_of(int pe) const { return islands_.empty() ? pe : islands_[pe]; }
    // Whether every PE has it, and maps its neighbours' copies.
    bool is_mapped_by_islands() const { return !islands_.empty() && members_.empty(); }
    bool is_mapped_by_all() const { return mapped_by_all_; }

    // For a space: maps a peer's copy from that peer's `file`, and says whether it could.
    bool map_peer(int pe, int file);
    void set_mapped_by_all(bool by_all) { mapped_by_all_ = by_all; }
    // For copies that the caller has mapped, and keeps mapped.
    void set_base(int pe, std::byte* base) { bases_[pe] = base; }
    void set_islands(std::vector<int> islands);

    // The next two replace whole pages, so the segment must not be pinned.
    // Gives them back to the system, unless the program has locked them.
    void discard(std::size_t offset, std::size_t size) const;
    // Keeps their contents. False if the system has run out of huge pages.
    bool make_huge(std::size_t offset, std::size_t size) const;
    // So that a neighbour's copy gets huge pages even where this PE is the first to touch it.
    void prefer_huge_pages_in_all_copies() const;
    // Asks for this PE's pages to come from its own NUMA node, even if a peer touches them first.
    // Does nothing if the PE may run on several nodes, or the user has chosen a memory policy.
    void prefer_local_node() const;

private:
    friend class SegmentTable;

    void advise(std::byte* copy) const;
    [[noreturn]] void reject(int pe) const;

    std::atomic<std::size_t> size_ = 0;
    std::vector<bool> members_;
    int first_member_ = 0;
    std::function<std::string(int pe)> why_not_;
    std::vector<std::byte*> bases_;
    std::vector<Mapping> peers_;
    std::vector<int> islands_;  // Empty if each PE is alone.
    bool mapped_by_all_ = false;
};

}  // namespace isomer::memheap
