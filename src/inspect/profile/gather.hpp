#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "coll/group.hpp"

namespace isomer::inspect::profile {

// Collective over the world, once the program has finished with its teams. Gives PE 0 every PE's
// bytes, and the others nothing.
std::vector<std::string> gather(coll::Group& world, std::string_view mine);

}  // namespace isomer::inspect::profile
