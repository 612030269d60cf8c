// Between this process's calls and sites. PEs load their files at different addresses.
#pragma once

#include <array>

#include "core/call.hpp"
#include "inspect/races/access.hpp"
#include "inspect/source_location.hpp"

namespace isomer::inspect::races {

class Sites {
public:
    // The datatype comes from the routine's name, which is null for a load or a store.
    Site of(const core::Call& call, Kind kind) {
        Known& known = known_[reinterpret_cast<std::uintptr_t>(call.caller) / 4 % known_.size()];
        if (known.call.caller != call.caller || known.call.routine != call.routine)
            known = {call, find(call)};
        Site site = known.site;
        site.kind = kind;
        return site;
    }

private:
    struct Known {
        core::Call call;
        Site site;
    };
    static Site find(const core::Call& call);

    std::array<Known, 1024> known_{};
};

// Null for a load or a store.
const char* routine_of(const Site& site);
// Only an offset, if the site is in a file that this PE has not loaded.
SourceLocation locate(const Site& site);
const char* name_of(Datatype type);

}  // namespace isomer::inspect::races
