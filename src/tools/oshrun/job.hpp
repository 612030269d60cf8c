#pragma once

#include "tools/oshrun/environment.hpp"
#include "tools/oshrun/placement.hpp"

namespace isomer::oshrun {

struct Job {
    Options options;
    std::optional<Allocation> allocation{};
    Placement placement{};
    JobEnvironment environment{};
};

}  // namespace isomer::oshrun
