#pragma once

#include <filesystem>
#include <memory>

#include "base/settings.hpp"
#include "spml/link.hpp"

namespace isomer::spml::net {

// Loads the plug-in that lies beside the library.
std::unique_ptr<Link> open_link(Spml which, const LinkOptions& options);

std::filesystem::path plugin_file(const std::filesystem::path& library_folder, Spml which);
std::unique_ptr<Link> open_link_in(const std::filesystem::path& library_folder, Spml which,
                                   const LinkOptions& options);

}  // namespace isomer::spml::net
