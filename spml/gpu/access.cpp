#include "spml/gpu/access.hpp"

namespace isomer::spml::gpu {

static_assert(ISOMER_GPU_ADD_REAL - ISOMER_GPU_FETCH == static_cast<int>(AtomicOp::real_add));

void copy(void* dest, const void* source, const Strided& shape, Completion completion) {
    if (shape.block == 0 || shape.count == 0 || (dest == source && shape.contiguous())) return;
    auto* const to = static_cast<std::byte*>(dest);
    const auto* const from = static_cast<const std::byte*>(source);
    OpenDevice* const writer = device_of(dest);
    OpenDevice* const reader = device_of(source);
    if (writer == nullptr && reader == nullptr) return shm::copy_strided(dest, source, shape);
    if (writer == nullptr) {
        return reader->local.read(source, shape, [&](auto offset, auto* staged, auto& piece) {
            shm::copy_strided(to + offset, staged, piece);
        });
    }
    if (reader == nullptr) {
        return writer->local.write(dest, shape, [&](auto offset, auto* staged, auto& piece) {
            shm::copy_strided(staged, from + offset, piece);
        });
    }
    if (reader == writer || shape.contiguous())
        return writer->local.copy(dest, source, shape, completion);
    // The driver can copy between any two GPUs, but a kernel on one may not reach the other.
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(shape.count); ++i) {
        writer->local.copy(to + i * shape.dest_stride, from + i * shape.source_stride,
                           {shape.block, 1, 0, 0}, Completion::at_quiet);
    }
    writer->local.quiet();
}

void finish_copies() {
    for_each_device([](OpenDevice& device) { device.local.quiet(); });
}

// A copy needs no room on the GPU, as a kernel does, so it can release one that fills the GPU.
void apply(void* word, const Atomic& atomic, void* fetched) {
    const Strided one_word = {atomic.width, 1, 0, 0};
    std::uint64_t old = 0;
    OpenDevice* const owner = device_of(word);
    if (owner == nullptr) {
        shm::apply(word, atomic, &old);
    } else if (atomic.op == AtomicOp::fetch) {
        copy(&old, word, one_word);
    } else if (atomic.op == AtomicOp::set) {
        copy(word, &atomic.operand, one_word);
    } else {
        old = owner->local.run([&](Stream stream, std::uint64_t* result) {
            owner->launch(ApplyKernel{word, atomic.width, operation_of(atomic.op), atomic.operand,
                                      atomic.comparand, result},
                          stream);
        });
    }
    if (fetched != nullptr) copy(fetched, &old, one_word);
}

}  // namespace isomer::spml::gpu
