// A stand-in for NVIDIA's driver, with two small GPUs. It does the worst that cuda.h allows: the
// CPU faults on GPU memory, work runs late, and a call that breaks a rule ends the process.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <string_view>

struct CUctx_st {
    int device;
};

namespace stand_in {

inline constexpr int device_count = 2;

inline void require(bool holds, const char* rule) {
    if (holds) return;
    std::fprintf(stderr, "the driver's rule is broken: %s\n", rule);
    std::abort();
}

// Whether STAND_IN_FAULT asks for this failure.
inline bool has_fault(std::string_view name) {
    const char* asked = std::getenv("STAND_IN_FAULT");
    return asked != nullptr && asked == name;
}

bool has_started();
// There must be one.
int current_device();
// As the calls do that synchronize implicitly.
void finish_all_streams();

// Ends the process if the range starts in memory that the driver knows, and runs out of it.
void require_whole(CUdeviceptr start, std::size_t size);

// While this lives, the thread and those that it starts may use GPU memory. With a CPU that has no
// protection keys, so may all the others.
class AsGpu {
public:
    AsGpu();
    AsGpu(const AsGpu&) = delete;
    AsGpu& operator=(const AsGpu&) = delete;
    ~AsGpu();
};

void run_grid(dim3 grid, dim3 block, const std::function<void()>& kernel);

}  // namespace stand_in
