#pragma once

#include <memory>

#include "base/settings.hpp"
#include "bootstrap/launcher.hpp"
#include "memheap/segment_table.hpp"
#include "spml/transport.hpp"

namespace isomer::spml::net {

// Collective. The transport over the link that the settings choose.
std::unique_ptr<Transport> open_network(const Settings& settings, bootstrap::Launcher& launcher,
                                        memheap::SegmentTable& segments);

}  // namespace isomer::spml::net
