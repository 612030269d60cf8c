#include "spml/gpu/staging.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace isomer::spml::gpu {
namespace {

// A transfer cut into runs of whole blocks, or into parts of one block if they are large.
class Pieces {
public:
    struct Piece {
        std::ptrdiff_t dest_offset;
        std::ptrdiff_t source_offset;
        Strided in;   // From the source to a buffer.
        Strided out;  // From there to the destination.
    };

    explicit Pieces(const Strided& shape)
        : shape_(shape.contiguous() ? Strided{shape.block * shape.count, 1, 0, 0} : shape),
          run_(std::max<std::size_t>(Lane::piece_size / shape_.block, 1)),
          parts_(align_up(shape_.block, Lane::piece_size) / Lane::piece_size) {}

    std::size_t size() const { return (shape_.count + run_ - 1) / run_ * parts_; }

    Piece operator[](std::size_t index) const {
        const std::size_t first = index / parts_ * run_;
        const std::size_t within = index % parts_ * Lane::piece_size;
        const std::size_t block = std::min(shape_.block - within, Lane::piece_size);
        const std::size_t count = std::min(shape_.count - first, run_);
        const auto dense = static_cast<std::ptrdiff_t>(block);
        return {static_cast<std::ptrdiff_t>(first * shape_.dest_stride + within),
                static_cast<std::ptrdiff_t>(first * shape_.source_stride + within),
                {block, count, dense, shape_.source_stride},
                {block, count, shape_.dest_stride, dense}};
    }

private:
    Strided shape_;
    std::size_t run_;
    std::size_t parts_;
};

}  // namespace

// Shared, as a fork would otherwise leave this process with copies that the GPU does not see.
PinnedBuffer::PinnedBuffer(Device& device, std::size_t size)
    : pages_(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS) {
    if (!pages_) fail_with_errno("could not make a buffer for the GPU");
    pin_ = device.pin(start(), align_up(size, memheap::page_size()));
}

void Lane::read(const void* source, const Strided& shape, Piece deliver) {
    const std::lock_guard lock(mutex_);
    const Pieces pieces(shape);
    const auto start = [&](std::size_t i) {
        start_copy(stages_[i % 2].buffer.start(),
                   static_cast<const std::byte*>(source) + pieces[i].source_offset, pieces[i].in,
                   stages_[i % 2].stream());
    };
    start(0);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        if (i + 1 < pieces.size()) start(i + 1);
        device_.finish(stages_[i % 2].stream());
        deliver(pieces[i].dest_offset, stages_[i % 2].buffer.start(), pieces[i].out);
    }
}

void Lane::write(void* dest, const Strided& shape, Piece fetch) {
    const std::lock_guard lock(mutex_);
    const Pieces pieces(shape);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
        std::byte* staged = stages_[i % 2].buffer.start();
        fetch(pieces[i].source_offset, staged, pieces[i].in);
        start_copy(static_cast<std::byte*>(dest) + pieces[i].dest_offset, staged, pieces[i].out,
                   stages_[i % 2].stream());
        if (i > 0) device_.finish(stages_[(i - 1) % 2].stream());
    }
    device_.finish(stages_[(pieces.size() - 1) % 2].stream());
}

void Lane::copy(void* dest, const void* source, const Strided& shape, Completion completion) {
    {
        const std::lock_guard lock(mutex_);
        start_copy(dest, source, shape, stages_[0].stream());
        is_copying_ = true;
    }
    if (completion != Completion::at_quiet) quiet();
}

void Lane::quiet() {
    if (is_copying_) run([](Stream /*stream*/, std::uint64_t* /*result*/) {});
}

std::uint64_t Lane::run(FunctionRef<void(Stream, std::uint64_t*)> queue) {
    const std::lock_guard lock(mutex_);
    auto* result = reinterpret_cast<std::uint64_t*>(stages_[0].buffer.start());
    queue(stages_[0].stream(), result);
    device_.finish(stages_[0].stream());
    is_copying_ = false;
    return *result;
}

void Lane::start_copy(void* dest, const void* source, const Strided& shape, Stream stream) {
    const std::size_t size = shape.block * shape.count;
    if (shape.contiguous()) return device_.copy(dest, source, size, stream);
    const CopyKernel copy = {
        dest, source, shape.block, shape.count, shape.dest_stride, shape.source_stride};
    device_.launch(CopyKernel::kernel, &copy, (size + 7) / 8, stream);
}

}  // namespace isomer::spml::gpu
