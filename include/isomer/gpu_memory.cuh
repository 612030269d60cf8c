// Loads, stores, atomics and copies that other GPUs and the host see. Include <isomer/gpu.cuh>
// rather than this file.
#ifndef ISOMER_GPU_MEMORY_CUH
#define ISOMER_GPU_MEMORY_CUH

#include <cuda_runtime.h>
#include <isomer/gpu_queue.h>
#include <string.h>

#include <cuda/atomic>
#include <type_traits>

// On older GPUs, a thread that waits stops the rest of its warp.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "<isomer/gpu.cuh> needs compute capability 7.0 or later: give nvcc -arch=native"
#endif

namespace isomer {
namespace gpu_memory {

template <class Word>
__device__ Word load(const Word* word) {
    return *static_cast<const volatile Word*>(word);
}

template <class Word>
__device__ void store(Word* word, Word value) {
    *static_cast<volatile Word*>(word) = value;
}

// Unlike __threadfence_system, it lets a later load overtake an earlier store.
__device__ inline void fence() { ::cuda::atomic_thread_fence(::cuda::memory_order_acq_rel); }

// Between types of any size: bits are dropped, or zeros added.
template <class To, class From>
__device__ To bits_as(From from) {
    To to{};
    memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

// Nothing later overtakes it. A fence would also wait for all that came before.
template <class T>
__device__ T acquire(const T* value) {
    using Word = typename std::conditional<sizeof(T) == 8, unsigned long long, unsigned>::type;
    if (sizeof(T) == sizeof(Word)) {
        Word& word = *reinterpret_cast<Word*>(const_cast<T*>(value));
        return bits_as<T>(::cuda::atomic_ref<Word>(word).load(::cuda::memory_order_acquire));
    }
    const T small = load(value);  // Older toolkits have no atomic_ref for it.
    fence();
    return small;
}

__device__ inline void pause() { __nanosleep(100); }

template <class T>
__device__ bool meets(T found, int cmp, T wanted) {
    switch (cmp) {
        case SHMEM_CMP_EQ: return found == wanted;
        case SHMEM_CMP_NE: return found != wanted;
        case SHMEM_CMP_GT: return found > wanted;
        case SHMEM_CMP_GE: return found >= wanted;
        case SHMEM_CMP_LT: return found < wanted;
        case SHMEM_CMP_LE: return found <= wanted;
        default: __trap(); return false;
    }
}

// What was written before the value is visible afterwards.
template <class T>
__device__ T await(const T* word, int cmp, T wanted) {
    T found;
    while (!meets(found = acquire(word), cmp, wanted)) pause();
    return found;
}

template <class Word, class Real>
__device__ Word apply_as(Word* word, int operation, Word operand, Word comparand,
                         ::cuda::memory_order order) {
    const ::cuda::atomic_ref<Word> shared(*word);
    switch (operation) {
        case ISOMER_GPU_FETCH: return shared.load(order);
        case ISOMER_GPU_SET: store(word, operand); return 0;
        case ISOMER_GPU_SWAP: return shared.exchange(operand, order);
        case ISOMER_GPU_COMPARE_SWAP:
            shared.compare_exchange_strong(comparand, operand, order);
            return comparand;
        case ISOMER_GPU_ADD: return shared.fetch_add(operand, order);
        case ISOMER_GPU_AND: return shared.fetch_and(operand, order);
        case ISOMER_GPU_OR: return shared.fetch_or(operand, order);
        case ISOMER_GPU_XOR: return shared.fetch_xor(operand, order);
        default:
            return bits_as<Word>(::cuda::atomic_ref<Real>(*reinterpret_cast<Real*>(word))
                                     .fetch_add(bits_as<Real>(operand), order));
    }
}

// On a word of 4 or 8 bytes. Returns the old value, and acquires if that is `awaited`.
__device__ inline unsigned long long apply(void* word, size_t size, int operation,
                                           unsigned long long operand, unsigned long long comparand,
                                           bool awaited) {
    const auto order = awaited ? ::cuda::memory_order_acquire : ::cuda::memory_order_relaxed;
    if (size == sizeof(unsigned)) {
        return apply_as<unsigned, float>(static_cast<unsigned*>(word), operation,
                                         static_cast<unsigned>(operand),
                                         static_cast<unsigned>(comparand), order);
    }
    return apply_as<unsigned long long, double>(static_cast<unsigned long long*>(word), operation,
                                                operand, comparand, order);
}

// One of the threads that share a copy.
struct Worker {
    size_t index;
    size_t count;
};

// Copies the whole words, if both ends are aligned for them, and leaves the rest.
template <class Word>
__device__ void copy_words(char*& dest, const char*& source, size_t& size, Worker worker) {
    if ((reinterpret_cast<size_t>(dest) | reinterpret_cast<size_t>(source)) % sizeof(Word) != 0)
        return;
    Word* const to = reinterpret_cast<Word*>(dest);
    const Word* const from = reinterpret_cast<const Word*>(source);
    const size_t words = size / sizeof(Word);
    const size_t step = worker.count;
    size_t i = worker.index;
    // Four loads are under way at once, which hides their latency.
    for (; i + 3 * step < words; i += 4 * step) {
        const Word loaded[] = {from[i], from[i + step], from[i + 2 * step], from[i + 3 * step]};
        for (size_t k = 0; k < 4; ++k) to[i + k * step] = loaded[k];
    }
    for (; i < words; i += step) to[i] = from[i];
    dest += words * sizeof(Word);
    source += words * sizeof(Word);
    size %= sizeof(Word);
}

__device__ inline void copy(void* dest, const void* source, size_t size, Worker worker) {
    char* to = static_cast<char*>(dest);
    const char* from = static_cast<const char*>(source);
    // Ends that are misaligned alike are aligned after a few bytes.
    size_t head = (0 - reinterpret_cast<size_t>(to)) % sizeof(uint4);
    if (size >= 2 * sizeof(uint4) && (reinterpret_cast<size_t>(from) + head) % sizeof(uint4) == 0) {
        size -= head;
        copy_words<char>(to, from, head, worker);
    }
    copy_words<uint4>(to, from, size, worker);
    copy_words<unsigned long long>(to, from, size, worker);
    copy_words<unsigned>(to, from, size, worker);
    copy_words<char>(to, from, size, worker);
}

}  // namespace gpu_memory
}  // namespace isomer

#endif
