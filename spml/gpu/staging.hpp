// Moves data between a GPU and the CPU in pieces, through two pinned buffers: while the GPU copies
// one, the CPU works on the other.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "base/cpu.hpp"
#include "base/function_ref.hpp"
#include "memheap/mapping.hpp"
#include "spml/gpu/driver.hpp"
#include "spml/operation.hpp"

namespace isomer::spml::gpu {

// The pages are the library's own, so they outlast a reset of the device.
class PinnedBuffer {
public:
    PinnedBuffer(Device& device, std::size_t size);
    std::byte* start() const { return pages_.start(); }

private:
    memheap::Mapping pages_;
    Held pin_;
};

// One thread at a time has it. Work is finished on return, unless it may wait for a quiet.
class Lane {
public:
    static constexpr std::size_t piece_size = 1 * MiB;
    // A piece lies at `offset` of the transfer's other end. `shape` copies between there and
    // `staged`, in the transfer's direction.
    using Piece = FunctionRef<void(std::ptrdiff_t offset, std::byte* staged, const Strided& shape)>;

    explicit Lane(Device& device) : device_(device), stages_{Stage(device), Stage(device)} {}

    void read(const void* source, const Strided& shape, Piece deliver);
    void write(void* dest, const Strided& shape, Piece fetch);
    // Both ends are in this GPU's reach.
    void copy(void* dest, const void* source, const Strided& shape, Completion completion);
    void quiet();
    // `queue` may have the GPU leave a word in `result`, which is returned.
    std::uint64_t run(FunctionRef<void(Stream stream, std::uint64_t* result)> queue);

private:
    struct Stage {
        explicit Stage(Device& device) : opened(device.open_stream()), buffer(device, piece_size) {}
        Stream stream() const { return static_cast<Stream>(opened.get()); }
        Held opened;
        PinnedBuffer buffer;
    };

    void start_copy(void* dest, const void* source, const Strided& shape, Stream stream);

    Device& device_;
    std::mutex mutex_;
    std::array<Stage, 2> stages_;
    std::atomic<bool> is_copying_ = false;  // On the first stage's stream.
};

}  // namespace isomer::spml::gpu
