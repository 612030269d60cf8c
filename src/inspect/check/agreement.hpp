#pragma once

#include "inspect/check/objects.hpp"

namespace isomer::inspect::check {

// Collective over the call's group. Unless every member is in the same routine, with the same
// arguments, the job ends with a list of what each is doing. `psync` is null for a team.
void require_agreement(coll::Group& group, core::Call made, const Collective& call,
                       const long* psync, const Objects& objects);

}  // namespace isomer::inspect::check
