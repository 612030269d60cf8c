#pragma once

#include "inspect/observer.hpp"

namespace isomer::inspect::check {

// Throws if the areas share a byte. Strided ones may interleave.
void require_apart(const Area& one, const Area& other);
// The same, unless they are one and the same.
void require_same_or_apart(const Area& one, const Area& other);

}  // namespace isomer::inspect::check
