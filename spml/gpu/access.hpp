// Copies and atomics on memory of this host that may be a GPU's.
#pragma once

#include "spml/gpu/open_device.hpp"
#include "spml/shm/access.hpp"

namespace isomer::spml::gpu {

// These take any memory, once a GPU is in use. Each is finished on return, except that a copy
// between GPU buffers that may complete at a quiet goes on until `finish_copies`.
void copy(void* dest, const void* source, const Strided& shape,
          Completion completion = Completion::on_return);
void apply(void* word, const Atomic& atomic, void* fetched);
void finish_copies();

// The queue's name for each AtomicOp, and back.
inline int operation_of(AtomicOp op) { return ISOMER_GPU_FETCH + static_cast<int>(op); }
inline AtomicOp atomic_op_of(int operation) {
    return static_cast<AtomicOp>(operation - ISOMER_GPU_FETCH);
}

}  // namespace isomer::spml::gpu

// As shm's. A program that uses no GPU pays one branch.
namespace isomer::spml::any_memory {

[[gnu::always_inline]] inline void copy(void* dest, const void* source, std::size_t size,
                                        Completion completion = Completion::on_return) {
    gpu::is_in_use() ? gpu::copy(dest, source, {size, 1, 0, 0}, completion)
                     : shm::copy(dest, source, size);
}

inline void copy_strided(void* dest, const void* source, const Strided& shape) {
    gpu::is_in_use() ? gpu::copy(dest, source, shape) : shm::copy_strided(dest, source, shape);
}

[[gnu::always_inline]] inline void apply(void* word, const Atomic& atomic, void* fetched) {
    gpu::is_in_use() ? gpu::apply(word, atomic, fetched) : shm::apply(word, atomic, fetched);
}

// It acquires.
template <class T>
[[gnu::always_inline]] inline T load(const T* address) {
    T value;
    copy(&value, address, sizeof value);
    return value;
}

}  // namespace isomer::spml::any_memory
