#pragma once

#include <filesystem>
#include <memory>

#include "base/settings.hpp"
#include "bootstrap/launcher.hpp"
#include "spml/link.hpp"

namespace isomer::spml::net {

// Collective. Loads the plug-in that the settings choose or, failing that, the hosts' cards.
std::unique_ptr<Link> open_link(const Settings& settings, bootstrap::Launcher& launcher);

std::filesystem::path plugin_file(const std::filesystem::path& library_folder, Spml which);
std::unique_ptr<Link> open_link_in(const std::filesystem::path& library_folder, Spml which,
                                   const LinkOptions& options);

}  // namespace isomer::spml::net
