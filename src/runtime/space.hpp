// A heap that only one team has, in the host's memory or a GPU's.
#pragma once

#include <isomer/space_types.h>

#include "base/settings.hpp"
#include "runtime/heap.hpp"
#include "runtime/members.hpp"
#include "runtime/teams.hpp"
#include "spml/gpu/open_device.hpp"

namespace isomer::runtime {

class Space {
public:
    // The team is the space's own, so the program may destroy the one that it named.
    Space(Team& team, memheap::SegmentTable& segments, const Settings& settings)
        : team_(team),
          segments_(segments),
          settings_(settings),
          members_(team.group, settings.debug) {}
    Space(const Space&) = delete;
    Space& operator=(const Space&) = delete;
    ~Space();

    // Collective. False, on every member, if any could not.
    bool open(int kind, unsigned segment_number);

    Team& team() const { return team_; }
    Heap& heap() { return *heap_; }
    const memheap::Segment& segment() const { return *segment_; }

    // What the library keeps at the start of a space on a GPU. A table of bases follows it.
    using Header = spml::gpu::BarrierKernel::Counters;
    Header* header() const { return reinterpret_cast<Header*>(segment_->start); }
    // Null for the host's memory.
    spml::gpu::OpenDevice* gpu() const { return gpu_; }
    shmemx_gpu_view_t gpu_view() const;

private:
    bool open_on_host(unsigned number);
    bool open_on_gpu(unsigned number);
    void add_segment(memheap::MemoryKind kind, std::byte* start, std::size_t reserve,
                     unsigned number);

    Team& team_;
    memheap::SegmentTable& segments_;
    const Settings& settings_;
    Members members_;
    std::optional<memheap::BackingFile> file_;
    memheap::Mapping mapping_;
    spml::gpu::OpenDevice* gpu_ = nullptr;
    memheap::Segment* segment_ = nullptr;
    std::optional<Heap> heap_;
};

}  // namespace isomer::runtime
