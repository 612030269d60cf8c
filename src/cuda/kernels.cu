// The library's own kernels. spml/gpu/kernels.hpp says what each does.
#include <isomer/gpu.cuh>

#include "coll/arithmetic.hpp"
#include "spml/gpu/kernels.hpp"

namespace isomer::spml::gpu {
namespace {

using coll::Operator;
using coll::Scalar;

__device__ gpu_memory::Worker in_grid() {
    return {std::size_t{blockIdx.x} * blockDim.x + threadIdx.x,
            std::size_t{gridDim.x} * blockDim.x};
}

// False unless every block is made of whole, aligned words.
template <class Word>
__device__ bool copy_as(const CopyKernel& copy) {
    const auto dest = reinterpret_cast<std::size_t>(copy.dest);
    const auto source = reinterpret_cast<std::size_t>(copy.source);
    if ((dest | source | copy.block | copy.dest_stride | copy.source_stride) % sizeof(Word) != 0)
        return false;
    const std::size_t words = copy.block / sizeof(Word);
    for (std::size_t i = in_grid().index; i < words * copy.count; i += in_grid().count) {
        reinterpret_cast<Word*>(dest + i / words * copy.dest_stride)[i % words] =
            reinterpret_cast<const Word*>(source + i / words * copy.source_stride)[i % words];
    }
    return true;
}

template <class Real>
struct Complex {
    Real real;
    Real imaginary;
};

template <class Real>
__device__ Complex<Real> folded(Operator op, Complex<Real> a, Complex<Real> b) {
    if (op == Operator::sum) return {a.real + b.real, a.imaginary + b.imaginary};
    return {a.real * b.real - a.imaginary * b.imaginary,
            a.real * b.imaginary + a.imaginary * b.real};
}

template <class T>
__device__ T folded(Operator op, T a, T b) {
    if (op == Operator::max) return a < b ? b : a;
    if (op == Operator::min) return b < a ? b : a;
    if constexpr (std::is_integral_v<T>) {
        const auto x = static_cast<std::uint64_t>(+a);  // So that overflow wraps.
        const auto y = static_cast<std::uint64_t>(+b);
        switch (op) {
            case Operator::bit_and: return static_cast<T>(x & y);
            case Operator::bit_or: return static_cast<T>(x | y);
            case Operator::bit_xor: return static_cast<T>(x ^ y);
            default: return static_cast<T>(op == Operator::sum ? x + y : x * y);
        }
    } else {
        return op == Operator::sum ? a + b : a * b;
    }
}

template <class T>
__device__ void fold_as(const FoldKernel& fold) {
    for (std::size_t i = in_grid().index; i < fold.size / sizeof(T); i += in_grid().count) {
        static_cast<T*>(fold.out)[i] =
            folded(static_cast<Operator>(fold.op), static_cast<const T*>(fold.left)[i],
                   static_cast<const T*>(fold.right)[i]);
    }
}

}  // namespace

extern "C" {

__global__ void isomer_copy(CopyKernel copy) {
    if (!copy_as<std::uint64_t>(copy) && !copy_as<std::uint32_t>(copy)) copy_as<char>(copy);
}

__global__ void isomer_fold(FoldKernel fold) {
    switch (static_cast<Scalar>(fold.scalar)) {
        case Scalar::uint8: return fold_as<std::uint8_t>(fold);
        case Scalar::uint16: return fold_as<std::uint16_t>(fold);
        case Scalar::uint32: return fold_as<std::uint32_t>(fold);
        case Scalar::uint64: return fold_as<std::uint64_t>(fold);
        case Scalar::int8: return fold_as<std::int8_t>(fold);
        case Scalar::int16: return fold_as<std::int16_t>(fold);
        case Scalar::int32: return fold_as<std::int32_t>(fold);
        case Scalar::int64: return fold_as<std::int64_t>(fold);
        case Scalar::real32: return fold_as<float>(fold);
        case Scalar::real64: return fold_as<double>(fold);
        case Scalar::complex32: return fold_as<Complex<float>>(fold);
        case Scalar::complex64: return fold_as<Complex<double>>(fold);
        default: __trap();  // A GPU has no wider type.
    }
}

__global__ void isomer_apply(ApplyKernel apply) {
    __threadfence_system();
    *apply.old = gpu_memory::apply(apply.word, apply.size, apply.operation, apply.operand,
                                   apply.comparand, true);
}

__global__ void isomer_ask(AskKernel ask) { Gpu(ask.view).ask(ask.request); }

__global__ void isomer_signal(SignalKernel signal) {
    Gpu(signal.view)
        .put_signal(static_cast<char*>(signal.dest), static_cast<const char*>(signal.source),
                    signal.size, signal.word, signal.value, signal.op, signal.pe, Gpu::block);
}

__global__ void isomer_wait(WaitKernel wait) { gpu_memory::await(wait.word, wait.cmp, wait.value); }

// It counts in GPU memory, so that a CUDA graph can run it again.
__global__ void isomer_barrier(BarrierKernel barrier) {
    const Gpu gpu(barrier.view);
    gpu.quiet();
    const std::uint64_t count = ++barrier.counters->barriers;
    for (int round = 0; round < barrier.rounds; ++round) {
        gpu.atomic_add(&barrier.counters->heard[round], 1, barrier.partners[round]);
        gpu.wait_until(&barrier.counters->heard[round], SHMEM_CMP_GE, count);
    }
}
}

}  // namespace isomer::spml::gpu
