#pragma once

#include "api/fortran/arguments.hpp"

namespace isomer::api::fortran {

// The bounds are arrays of integers. Absent lower bounds are 1.
void allocate_array(Call call, CFI_cdesc_t* array, Array upper, Array lower, int* stat);
void deallocate_array(Call call, CFI_cdesc_t* array);

// OpenSHMEM 1.4's, in words of four bytes. Each gives its code, or with `abort` ends the job.
int allocate_words(Call call, void*& block, int words, bool abort);
int resize_words(Call call, void*& block, int words, bool abort);
int release_words(Call call, void* block, bool abort);

}  // namespace isomer::api::fortran
