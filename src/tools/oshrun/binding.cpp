#include "tools/oshrun/binding.hpp"

#include <cstdlib>

#include "base/error.hpp"

namespace isomer::oshrun {

std::string CpuSet::to_string() const {
    std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, get()), '\0');
    hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, get());
    return text;
}

std::vector<unsigned long> CpuSet::to_mask() const {
    std::vector<unsigned long> mask(hwloc_bitmap_nr_ulongs(get()));
    hwloc_bitmap_to_ulongs(get(), mask.size(), mask.data());
    return mask;
}

Topology::Topology() : topology_(nullptr, hwloc_topology_destroy) {
    // Binding needs no devices, caches or CPUID, and finding them would be most of the start-up:
    // the plugins load OpenCL, X11 and libxml2, and the x86 back end visits every CPU in turn.
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0) fail_with_errno("cannot start hwloc");
    topology_.reset(topology);
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(topology) != 0) fail_with_errno("cannot find this host's CPUs");

    const CpuSet allowed;
    if (hwloc_get_cpubind(topology, allowed.get(), HWLOC_CPUBIND_THREAD) != 0 ||
        hwloc_topology_restrict(topology, allowed.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) != 0) {
        fail_with_errno("cannot find the CPUs that oshrun may use");
    }
}

int Topology::cores() const {
    return static_cast<int>(count(first_present(HWLOC_OBJ_CORE, HWLOC_OBJ_PU)));
}

CpuSet Topology::cpus_of(int pe, int pes, BindTo bind_to) const {
    const hwloc_obj_type_t core = first_present(HWLOC_OBJ_CORE, HWLOC_OBJ_PU);
    const auto in_turn = [&](hwloc_obj_type_t type) {
        return cpus_in(type, pe % count(type), pe % count(type) + 1);
    };
    // Neighbouring PEs, which talk most, stay together.
    const auto in_blocks = [&](hwloc_obj_type_t type) {
        return cpus_in(type, pe * count(type) / pes, pe * count(type) / pes + 1);
    };
    switch (bind_to) {
        case BindTo::hwthread: return in_turn(HWLOC_OBJ_PU);
        case BindTo::core: return in_turn(core);
        case BindTo::numa: return in_blocks(HWLOC_OBJ_NUMANODE);
        case BindTo::package: return in_blocks(first_present(HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE));
        case BindTo::share:
            for (const hwloc_obj_type_t type : {core, HWLOC_OBJ_PU}) {
                if (pes > count(type)) continue;
                return cpus_in(type, pe * count(type) / pes, (pe + 1) * count(type) / pes);
            }
            break;  // With more PEs than CPUs, the kernel balances them better than we could.
        case BindTo::none: break;
    }
    return cpus_in(HWLOC_OBJ_MACHINE, 0, 1);
}

std::int64_t Topology::count(hwloc_obj_type_t type) const {
    return hwloc_get_nbobjs_by_type(get(), type);
}

hwloc_obj_type_t Topology::first_present(hwloc_obj_type_t type, hwloc_obj_type_t otherwise) const {
    return count(type) > 0 ? type : otherwise;
}

CpuSet Topology::cpus_in(hwloc_obj_type_t type, std::int64_t first, std::int64_t end) const {
    CpuSet cpus;
    for (std::int64_t i = first; i < end; ++i) {
        hwloc_bitmap_or(cpus.get(), cpus.get(), hwloc_get_obj_by_type(get(), type, i)->cpuset);
    }
    return cpus;
}

}  // namespace isomer::oshrun
