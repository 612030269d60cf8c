// OpenSHMEM 1.4's Fortran locks are default integers, half the size that core::Lock needs.
#pragma once

#include "api/library.hpp"

namespace isomer::api::fortran {

void set_small_lock(Call call, int* lock);
int test_small_lock(Call call, int* lock);
void clear_small_lock(Call call, int* lock);

}  // namespace isomer::api::fortran
