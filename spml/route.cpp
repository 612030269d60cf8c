// A route's work for local buffers in GPU memory, which a channel cannot read or write.
#include "spml/route.hpp"

namespace isomer::spml {

void Route::complete_on_gpus() const {
    if (carries_kernels_) gpu::for_each_device([](auto& gpu) { gpu.queue.catch_up(); });
    gpu::finish_copies();
}

void Route::put_from_gpu(Target dest, const void* source, const Strided& shape) {
    if (shape.contiguous() && channel_->moves_directly(dest, source, shape.block * shape.count)) {
        channel_->put(dest, source, shape.block * shape.count, Completion::on_return);
        return keep_order(dest.pe);
    }
    gpu::device_of(source)->network.read(
        source, shape, [&](std::ptrdiff_t offset, std::byte* staged, const Strided& piece) {
            put_strided(dest + offset, staged, piece);
        });
}

void Route::get_to_gpu(void* dest, Target source, const Strided& shape) {
    if (shape.contiguous() && channel_->moves_directly(source, dest, shape.block * shape.count))
        return channel_->get(dest, source, shape.block * shape.count, Completion::on_return);
    gpu::device_of(dest)->network.write(
        dest, shape, [&](std::ptrdiff_t offset, std::byte* staged, const Strided& piece) {
            get_strided(staged, source + offset, piece);
        });
}

void Route::fetch_to_gpu(Target dest, const Atomic& update, void* fetched) {
    std::uint64_t old = 0;
    atomic(dest, update, &old);
    any_memory::copy(fetched, &old, update.width);
}

}  // namespace isomer::spml
