// Stands in for CUDA's language and runtime, so that the host's compiler builds a .cu file against
// the stand-in driver. It has only what Isomer, its tests and its example use.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <functional>

#define CUDART_VERSION CUDA_VERSION
#define __host__
#define __device__
#define __global__
#define __shared__ static thread_local  // A block's threads take turns on one of the host's.

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};
struct dim3 {
    dim3(unsigned first = 1, unsigned second = 1, unsigned third = 1)
        : x(first), y(second), z(third) {}
    unsigned x, y, z;
};

namespace stand_in {

struct Position {
    dim3 thread, block, block_size, grid_size;
};
const Position& position();

CUresult launch(dim3 grid, dim3 block, CUstream stream, std::function<void()> kernel);
void give_way();
void await_block();
// Whether kernels may use it: a GPU's memory, or pinned memory.
bool is_global(const void* address);
// Ends the process unless the word is aligned, and in a GPU's memory.
void require_atomic(const void* word, std::size_t size);

}  // namespace stand_in

#define threadIdx (stand_in::position().thread)
#define blockIdx (stand_in::position().block)
#define blockDim (stand_in::position().block_size)
#define gridDim (stand_in::position().grid_size)

inline void __syncthreads() { stand_in::await_block(); }
inline void __nanosleep(unsigned /*time*/) { stand_in::give_way(); }
inline void __threadfence_system() { std::atomic_thread_fence(std::memory_order_seq_cst); }
inline bool __isGlobal(const void* address) { return stand_in::is_global(address); }
[[noreturn]] inline void __trap() { std::abort(); }

template <class T>
T atomicAdd(T* word, T value) {
    stand_in::require_atomic(word, sizeof *word);
    return std::atomic_ref(*word).fetch_add(value);
}

using cudaError_t = CUresult;
using cudaStream_t = CUstream;
inline constexpr cudaError_t cudaSuccess = CUDA_SUCCESS;
inline constexpr unsigned cudaStreamNonBlocking = CU_STREAM_NON_BLOCKING;
enum cudaMemcpyKind { cudaMemcpyDefault };

inline const char* cudaGetErrorString(cudaError_t error) {
    const char* text = nullptr;
    cuGetErrorString(error, &text);
    return text;
}
inline cudaError_t cudaGetDeviceCount(int* count) {
    const CUresult started = cuInit(0);
    return started != CUDA_SUCCESS ? started : cuDeviceGetCount(count);
}
inline cudaError_t cudaSetDevice(int device) {
    CUcontext context = nullptr;
    const CUresult retained = cuDevicePrimaryCtxRetain(&context, device);
    return retained != CUDA_SUCCESS ? retained : cuCtxSetCurrent(context);
}
template <class T>
cudaError_t cudaMalloc(T** start, std::size_t size) {
    CUdeviceptr address = 0;
    const CUresult result = cuMemAlloc(&address, size);
    *start = reinterpret_cast<T*>(address);
    return result;
}
inline cudaError_t cudaFree(void* start) { return cuMemFree(reinterpret_cast<CUdeviceptr>(start)); }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    return cuStreamCreateWithPriority(stream, flags, 0);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cuStreamDestroy(stream); }
inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return cuStreamSynchronize(stream);
}
inline cudaError_t cudaMemcpyAsync(void* dest, const void* source, std::size_t size,
                                   cudaMemcpyKind /*kind*/, cudaStream_t stream) {
    return cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(dest), reinterpret_cast<CUdeviceptr>(source),
                         size, stream);
}

struct cudaLaunchConfig_t {
    dim3 grid;
    dim3 block;
    std::size_t shared_memory;
    cudaStream_t stream;
    void* attributes;
    unsigned attribute_count;
};
template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* launch, void (*kernel)(Parameters...),
                               Arguments... arguments) {
    return stand_in::launch(launch->grid, launch->block, launch->stream,
                            [=] { kernel(arguments...); });
}
