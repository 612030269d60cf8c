// Puts and gets of the first `count` elements of two array sections, in array element order.
#pragma once

#include "api/fortran/arguments.hpp"

namespace isomer::api::fortran {

void put_section(Call call, shmem_ctx_t ctx, Array dest, Array source, std::size_t count, int pe,
                 spml::Completion completion);
void get_section(Call call, shmem_ctx_t ctx, Array dest, Array source, std::size_t count, int pe,
                 spml::Completion completion);

}  // namespace isomer::api::fortran
