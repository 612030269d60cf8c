#pragma once

#include <isomer/extension_types.h>

#include "api/library.hpp"

namespace isomer::api {

double wtime(Call call);
void heap_usage(Call call, shmemx_heap_usage_t* usage);

}  // namespace isomer::api
