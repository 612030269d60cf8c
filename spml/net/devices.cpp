#include "spml/net/devices.hpp"

#include <fstream>
#include <set>

namespace isomer::spml::net {
namespace {

std::set<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
    std::error_code absent;
    return {std::filesystem::directory_iterator(folder, absent), {}};
}

bool has_active_port(const std::filesystem::path& card) {
    constexpr int active = 4;  // The file reads "4: ACTIVE".
    for (const auto& port : entries_of(card / "ports")) {
        if (int state = 0; std::ifstream(port / "state") >> state && state == active) return true;
    }
    return false;
}

}  // namespace

// UCX has no transport for Slingshot or Omni-Path, and only recent releases have one for EFA.
std::optional<FastCard> find_fast_card(const std::filesystem::path& root) {
    if (const auto slingshot = entries_of(root / "sys/class/cxi"); !slingshot.empty()) {
        return FastCard{slingshot.begin()->filename(), Spml::ofi};
    }
    std::optional<FastCard> found;
    for (const auto& card : entries_of(root / "sys/class/infiniband")) {
        if (!has_active_port(card)) continue;
        std::error_code no_driver;
        const auto driver = read_symlink(card / "device/driver", no_driver).filename();
        if (driver == "efa" || driver == "hfi1") return FastCard{card.filename(), Spml::ofi};
        if (!found) found = {card.filename(), Spml::ucx};
    }
    return found;
}

}  // namespace isomer::spml::net
