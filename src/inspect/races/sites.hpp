// Between this process's calls and sites. PEs load their files at different addresses.
#pragma once

#include <array>

#include "core/call.hpp"
#include "inspect/races/access.hpp"
#include "inspect/source_location.hpp"

namespace isomer::inspect::races {

class Sites {
public:
    // The routine is null for a load or a store, and its name gives the datatype unless `type`
    // does. The result is good until the next call.
    const Site& of(const core::Call& call, Kind kind, Datatype type = Datatype::any,
                   std::uint8_t domain = 0) {
        Known& known =
            known_[place_for(reinterpret_cast<std::uintptr_t>(call.caller), kind, known_.size())];
        Site& site = known.site;
        if (known.call.caller != call.caller || known.call.routine != call.routine) {
            site = find(call);
            known.call = call;
            known.named_type = site.type;
        }
        if (type == Datatype::any) type = known.named_type;
        if (is_signal(type)) domain = 0;
        // Copying a site just after a store to it would stall.
        if (site.kind != kind || site.type != type || site.domain != domain) {
            site.kind = kind;
            site.type = type;
            site.domain = domain & 15;
        }
        return site;
    }

private:
    struct Known {
        core::Call call;
        Site site;
        Datatype named_type;
    };
    static Site find(const core::Call& call);

    std::array<Known, 2048> known_{};
};

// Null for a load or a store.
const char* routine_of(const Site& site);
// Only an offset, if the site is in a file that this PE has not loaded.
SourceLocation locate(const Site& site);
const char* name_of(Datatype type);

}  // namespace isomer::inspect::races
