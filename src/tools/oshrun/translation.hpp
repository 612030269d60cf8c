#pragma once

#include "tools/oshrun/environment.hpp"
#include "tools/oshrun/launcher.hpp"

namespace isomer::oshrun {

// The command that has `launcher` run the job that our options describe.
Words translate(const Options& options, const JobEnvironment& environment,
                const Launcher& launcher);

}  // namespace isomer::oshrun
