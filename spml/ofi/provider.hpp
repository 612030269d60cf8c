// Choosing a provider by what it can do.
#pragma once

#include "spml/link.hpp"
#include "spml/ofi/support.hpp"

namespace isomer::spml::ofi {

// The first, in libfabric's order of merit, that suits the job. If there is none, the error says
// what was asked for.
Owned<fi_info> choose_provider(const LinkOptions& options);

// Whether the target's CPU has to carry out puts and gets.
bool emulates_rma(const fi_info& provider);

}  // namespace isomer::spml::ofi
