// The fast network cards of this host, as the kernel lists them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/settings.hpp"

namespace isomer::spml::net {

struct FastCard {
    std::string name;
    Spml link;  // The one that drives it best.
};

// One that is up, preferring those that need libfabric. `root` is the folder that holds sys.
std::optional<FastCard> find_fast_card(const std::filesystem::path& root = "/");

}  // namespace isomer::spml::net
