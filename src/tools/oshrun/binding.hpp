// Which CPUs each PE on this host may run on.
#pragma once

#include <hwloc.h>

#include <cstdint>
#include <memory>

#include "tools/oshrun/options.hpp"

namespace isomer::oshrun {

class CpuSet {
public:
    CpuSet() : bitmap_(hwloc_bitmap_alloc(), hwloc_bitmap_free) {}

    hwloc_bitmap_t get() const { return bitmap_.get(); }
    std::string to_string() const;               // "0-3,8".
    std::vector<unsigned long> to_mask() const;  // As sched_setaffinity takes it.

private:
    std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> bitmap_;
};

// The part of this host that oshrun itself is allowed to run on.
class Topology {
public:
    Topology();

    hwloc_topology_t get() const { return topology_.get(); }
    int cores() const;
    CpuSet cpus_of(int pe, int pes, BindTo bind_to) const;

private:
    std::int64_t count(hwloc_obj_type_t type) const;
    hwloc_obj_type_t first_present(hwloc_obj_type_t type, hwloc_obj_type_t otherwise) const;
    CpuSet cpus_in(hwloc_obj_type_t type, std::int64_t first, std::int64_t end) const;

    std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology_;
};

}  // namespace isomer::oshrun
