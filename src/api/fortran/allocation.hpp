#pragma once

#include <isomer/extension_types.h>

#include "api/fortran/arguments.hpp"

namespace isomer::api::fortran {

// The bounds are arrays of integers. Absent lower bounds are 1, and an absent space is the heap.
void allocate_array(Call call, CFI_cdesc_t* array, Array upper, Array lower, int* stat,
                    const shmemx_space_t* space);
void deallocate_array(Call call, CFI_cdesc_t* array, const shmemx_space_t* space);

// OpenSHMEM 1.4's, in words of four bytes. Each gives its code, or with `abort` ends the job.
int allocate_words(Call call, void*& block, int words, bool abort);
int resize_words(Call call, void*& block, int words, bool abort);
int release_words(Call call, void* block, bool abort);

}  // namespace isomer::api::fortran
