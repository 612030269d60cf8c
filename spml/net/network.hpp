#pragma once

#include <memory>

#include "base/settings.hpp"
#include "bootstrap/launcher.hpp"
#include "memheap/space.hpp"
#include "spml/transport.hpp"

namespace isomer::spml::net {

// Collective. The transport over the link that the settings choose.
std::unique_ptr<Transport> open_network(const Settings& settings, bootstrap::Launcher& launcher,
                                        memheap::Space& space);

}  // namespace isomer::spml::net
