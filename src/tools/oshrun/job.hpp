#pragma once

#include "tools/oshrun/options/environment.hpp"
#include "tools/oshrun/placement/placement.hpp"

namespace isomer::oshrun {

// The PEs' streams that oshrun carries between hosts, rather than the launcher.
enum class Carried : std::uint8_t { nothing, input, everything };

struct Job {
    Options options;
    std::optional<Allocation> allocation{};
    Placement placement{};
    JobEnvironment environment{};
    Carried carried = Carried::nothing;
};

}  // namespace isomer::oshrun
