// The Slurm allocation that oshrun was started in.
#pragma once

#include <cstdint>
#include <optional>

namespace isomer::oshrun {

struct Allocation {
    std::int64_t hosts = 0;
    std::int64_t cpus = 0;
    std::int64_t fewest_cpus = 0;  // On any one host.
};

std::optional<Allocation> slurm_allocation();

}  // namespace isomer::oshrun
