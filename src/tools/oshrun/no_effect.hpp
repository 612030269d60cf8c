#pragma once

#include "tools/oshrun/launcher.hpp"

namespace isomer::oshrun {

// Prints a line for each kind of option that is meant for something which this job does not use.
void report_idle_options(const Options& options, const std::optional<Launcher>& launcher);

}  // namespace isomer::oshrun
