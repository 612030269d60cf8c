#pragma once

#include <filesystem>
#include <memory>

#include "base/settings.hpp"
#include "bootstrap/launcher.hpp"
#include "spml/link.hpp"

namespace isomer::spml::net {

// The link that the settings name, or else the one that suits this host's cards. If hosts differ,
// the job uses the one that comes first in Spml.
Spml preferred_link(const Settings& settings, const bootstrap::Launcher& launcher);

// Collective. Loads the plug-in that the hosts have agreed on, if there are several.
std::unique_ptr<Link> open_link(const Settings& settings, bootstrap::Launcher& launcher,
                                std::optional<Spml> agreed, std::uint64_t secret);
using LinkOpener = FunctionRef<decltype(open_link)>;

std::filesystem::path plugin_file(const std::filesystem::path& library_folder, Spml which);
std::unique_ptr<Link> open_link_in(const std::filesystem::path& library_folder, Spml which,
                                   const LinkOptions& options);

}  // namespace isomer::spml::net
