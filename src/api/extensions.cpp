#include "api/extensions.hpp"

#include <chrono>

#include "core/arguments.hpp"

namespace isomer::api {

double wtime(Call /*call*/) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

void heap_usage(Call call, shmemx_heap_usage_t* usage) {
    briefly(call, [=](Job& job) {
        core::require_pointer("usage", usage);
        *usage = {job.heap.used(), job.heap.size(), job.heap.limit()};
    });
}

}  // namespace isomer::api
