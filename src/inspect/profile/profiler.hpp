#pragma once

#include "inspect/observer.hpp"

namespace isomer::inspect::profile {

// Collective. Its `finish` overwrites the slots of split teams, so it comes last among observers.
std::unique_ptr<Observer> make_profiler(runtime::Job& job);

}  // namespace isomer::inspect::profile
