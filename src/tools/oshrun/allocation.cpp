#include "tools/oshrun/allocation.hpp"

#include <algorithm>
#include <cstdlib>

#include "tools/common/command.hpp"
#include "tools/oshrun/hosts.hpp"

namespace isomer::oshrun {
namespace {

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

}  // namespace

std::optional<Allocation> slurm_allocation() {
    if (variable("SLURM_JOB_ID").empty()) return {};
    Allocation allocation{.hosts = parse_pe_count(variable("SLURM_JOB_NUM_NODES")).value_or(1)};
    for (const std::string& group : split(variable("SLURM_JOB_CPUS_PER_NODE"), ",")) {
        const Words numbers = split(group, "(x)");  // "72(x2)" is two hosts with 72 CPUs each.
        if (numbers.empty()) continue;
        const std::int64_t cpus = parse_pe_count(numbers[0]).value_or(0);
        allocation.fewest_cpus =
            allocation.cpus == 0 ? cpus : std::min(allocation.fewest_cpus, cpus);
        allocation.cpus += cpus * (numbers.size() > 1 ? parse_pe_count(numbers[1]).value_or(1) : 1);
    }
    return allocation;
}

}  // namespace isomer::oshrun
