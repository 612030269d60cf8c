// What the GPU benchmark needs of a library, beyond the routines that Isomer and NVSHMEM share.
#pragma once

#include <isomer/gpu.cuh>

using isomer::Gpu;

class GpuHeap {
public:
    GpuHeap() { shmemx_space_create(SHMEM_TEAM_WORLD, SHMEMX_MEMORY_CUDA, &space_); }
    void* allocate(size_t size) const { return shmemx_space_calloc(space_, size, 1); }
    Gpu for_kernels() const { return Gpu(space_); }
    static void await_both() { shmem_barrier_all(); }

private:
    shmemx_space_t space_ = SHMEMX_SPACE_INVALID;
};
