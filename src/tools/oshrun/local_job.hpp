#pragma once

#include "tools/oshrun/environment.hpp"

namespace isomer::oshrun {

// Runs the job on this host, under our own PMIx server, and gives oshrun's exit status.
int run_locally(const Options& options, const JobEnvironment& environment);

}  // namespace isomer::oshrun
