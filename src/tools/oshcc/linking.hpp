#pragma once

#include "tools/common/command.hpp"

namespace isomer::oshcc {

// Whether a compiler given these arguments links a program or a shared library. When it does not,
// link flags draw warnings, or turn a query such as -v into a link that fails.
bool will_link(const Words& arguments);

}  // namespace isomer::oshcc
