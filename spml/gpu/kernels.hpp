// The library's own kernels, each known by the one structure that it takes.
#pragma once

#include <isomer/gpu_queue.h>

#include <cstddef>
#include <cstdint>

namespace isomer::spml::gpu {

enum class Kernel : std::uint8_t { copy, fold, apply, ask, signal, wait, barrier };
// In that order.
inline constexpr const char* kernel_names[] = {"isomer_copy",   "isomer_fold",   "isomer_apply",
                                               "isomer_ask",    "isomer_signal", "isomer_wait",
                                               "isomer_barrier"};

// A kernel with more threads has several blocks.
inline constexpr std::size_t block_threads = 256;

// `count` blocks, each after the last by its stride.
struct CopyKernel {
    static constexpr Kernel kernel = Kernel::copy;
    void* dest;
    const void* source;
    std::size_t block;
    std::size_t count;
    std::ptrdiff_t dest_stride;
    std::ptrdiff_t source_stride;
};

// out[i] = left[i] op right[i], over `size` bytes.
struct FoldKernel {
    static constexpr Kernel kernel = Kernel::fold;
    void* out;
    const void* left;
    const void* right;
    std::size_t size;
    std::uint8_t op;  // These two are as in a reduction.
    std::uint8_t scalar;
};

struct ApplyKernel {
    static constexpr Kernel kernel = Kernel::apply;
    void* word;
    std::size_t size;
    int operation;
    std::uint64_t operand;
    std::uint64_t comparand;
    std::uint64_t* old;
};

// Passes a request to the host when its stream gets that far.
struct AskKernel {
    static constexpr Kernel kernel = Kernel::ask;
    shmemx_gpu_view_t view;
    isomer_gpu_request request;
};

// A put by one block, a fence, and then an update.
struct SignalKernel {
    static constexpr Kernel kernel = Kernel::signal;
    static constexpr std::size_t largest_put = 65536;  // More is worth a launch of its own.
    shmemx_gpu_view_t view;
    void* dest;
    const void* source;
    std::size_t size;
    std::uint64_t* word;
    std::uint64_t value;
    int op;
    int pe;
};

struct WaitKernel {
    static constexpr Kernel kernel = Kernel::wait;
    const std::uint64_t* word;
    int cmp;
    std::uint64_t value;
};

// In each round a member tells one partner, and hears from another.
struct BarrierKernel {
    static constexpr Kernel kernel = Kernel::barrier;
    static constexpr int most_rounds = 31;
    struct Counters {
        std::uint64_t barriers;
        std::uint64_t heard[most_rounds];
    };
    shmemx_gpu_view_t view;
    Counters* counters;  // Symmetric.
    int rounds;
    int partners[most_rounds];
};

}  // namespace isomer::spml::gpu
