// The parts of oshinfo's report. Each is whole lines of text, with no heading.
#pragma once

#include <string>

#include "tools/common/layout.hpp"

namespace isomer::oshinfo {

std::string describe_install(const Layout& layout);
std::string describe_transports(const Layout& layout);
std::string describe_topology();

}  // namespace isomer::oshinfo
