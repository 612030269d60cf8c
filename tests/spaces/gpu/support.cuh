// What the GPU tests share. Only `upload` and `download` give the CPU a sight of GPU memory.
#pragma once

#include <isomer/gpu.cuh>
#include <numeric>
#include <vector>

#include "../../api/programs/scenario.h"

inline int me, pes, next, previous;
inline shmemx_space_t space;
inline cudaStream_t stream;

inline void finish_stream() { EXPECT(cudaStreamSynchronize(stream) == cudaSuccess); }

inline void copy_any(void* dest, const void* source, size_t size) {
    EXPECT(cudaMemcpyAsync(dest, source, size, cudaMemcpyDefault, stream) == cudaSuccess);
    finish_stream();
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... arguments) {
    const cudaLaunchConfig_t shape = {grid, block, 0, stream, nullptr, 0};
    EXPECT(cudaLaunchKernelEx(&shape, kernel, arguments...) == cudaSuccess);
}

enum Place { in_gpu_space, in_heap, from_cuda_malloc, from_malloc };

// Zeroed. Making and dropping a symmetric one is collective.
template <class T>
class Array {
public:
    Array(Place place, size_t count) : place_(place), count_(count) {
        if (place == in_gpu_space) start_ = (T*)shmemx_space_calloc(space, count, sizeof(T));
        if (place == in_heap) start_ = (T*)shmem_calloc(count, sizeof(T));
        if (place == from_malloc) start_ = (T*)calloc(count, sizeof(T));
        if (place == from_cuda_malloc) {
            EXPECT(cudaMalloc(&start_, count * sizeof(T)) == cudaSuccess);
            upload(std::vector<T>(count));
        }
        EXPECT(start_ && (place != in_gpu_space || (uintptr_t)start_ % 256 == 0));
    }
    Array(const Array&) = delete;
    Array& operator=(const Array&) = delete;
    ~Array() {
        if (place_ == in_gpu_space) shmemx_space_free(space, start_);
        if (place_ == in_heap) shmem_free(start_);
        if (place_ == from_malloc) free(start_);
        if (place_ == from_cuda_malloc) cudaFree(start_);
    }

    operator T*() const { return start_; }
    T* get() const { return start_; }
    void upload(const std::vector<T>& values) const {
        copy_any(start_, values.data(), values.size() * sizeof(T));
    }
    std::vector<T> download() const {
        std::vector<T> values(count_);
        copy_any(values.data(), start_, count_ * sizeof(T));
        return values;
    }

private:
    Place place_;
    size_t count_;
    T* start_ = nullptr;
};

// Different on each PE.
template <class T = int>
std::vector<T> counting(int pe, size_t count) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), static_cast<T>(1 + 7 * pe));
    return values;
}
