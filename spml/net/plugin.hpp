#pragma once

#include <memory>

#include "base/settings.hpp"
#include "spml/link.hpp"

namespace isomer::spml::net {

// Loads the plug-in that lies beside the library.
std::unique_ptr<Link> open_link(Spml which, const LinkOptions& options);

}  // namespace isomer::spml::net
