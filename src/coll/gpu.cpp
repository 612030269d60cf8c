// Reductions and scans with a buffer in GPU memory. The other collectives need nothing of their
// own, as their direct algorithms move data only through a route.
#include "coll/algorithms.hpp"
#include "coll/slices.hpp"

namespace isomer::coll {
namespace {

namespace gpu = spml::gpu;

// The GPU has every member's `piece` of the source in turn, and keeps a running total.
void fold_piece(Group& group, gpu::OpenDevice& device, Buffers buffers, Slice piece,
                Reduction reduction, std::optional<Scan> scan) {
    spml::Route& route = group.route();
    const gpu::Scratch::Loan scratch = device.scratch.borrow();
    std::byte* const total = scratch.halves[0];
    const auto give_total = [&](int rank) {
        route.put(group.at(rank, buffers.dest + piece.offset), total, piece.size);
    };
    const auto on_gpu = [&](auto work) {
        device.local.run([&](gpu::Stream stream, std::uint64_t* /*result*/) { work(stream); });
    };

    if (scan == Scan::exclusive)
        on_gpu([&](gpu::Stream stream) { device.device->zero(total, piece.size, stream); });
    for (int rank = 0; rank < group.size(); ++rank) {
        const spml::Target source = group.at(rank, buffers.source + piece.offset);
        std::byte* operand = route.address_of(source);
        const bool begins = rank == 0 && scan != Scan::exclusive;
        // An exclusive scan may be about to overwrite it.
        if (begins || scan == Scan::exclusive || gpu::device_of(operand) != &device)
            route.get(operand = scratch.halves[begins ? 0 : 1], source, piece.size);
        if (scan == Scan::exclusive) give_total(rank);
        if (!begins) {
            const gpu::FoldKernel fold = {total,
                                          total,
                                          operand,
                                          piece.size,
                                          static_cast<std::uint8_t>(reduction.op),
                                          static_cast<std::uint8_t>(reduction.scalar)};
            on_gpu([&](gpu::Stream stream) {
                device.launch(fold, stream, piece.size / reduction.element);
            });
        }
        if (scan == Scan::inclusive) give_total(rank);
    }
    for (int step = 0; !scan && step < group.size(); ++step)
        give_total((group.rank() + step) % group.size());
}

}  // namespace

void reduce_on_cpu(Group& group, Buffers buffers, std::size_t size, Fold fold) {
    for_each_piece({0, size}, Mailbox::capacity, [&](Slice piece) {
        Stage stage(piece.size);
        spml::any_memory::copy(stage.data(), group.local(buffers.source + piece.offset),
                               piece.size);
        group.combine(stage.data(), stage.data(), piece.size, fold);
        spml::any_memory::copy(group.local(buffers.dest + piece.offset), stage.data(), piece.size);
    });
}

// Each member carries one slice through all the sources, in the order of their ranks.
void fold_on_gpu(Group& group, Buffers buffers, std::size_t size, Reduction reduction,
                 std::optional<Scan> scan) {
    gpu::OpenDevice* device = gpu::device_of(group.local(buffers.source));
    if (device == nullptr) device = gpu::device_of(group.local(buffers.dest));
    group.sync();
    for_each_piece(
        slice_of(size, group.size(), group.rank()), gpu::Scratch::half_size,
        [&](Slice piece) { fold_piece(group, *device, buffers, piece, reduction, scan); });
    group.route().complete();
    group.sync();
}

}  // namespace isomer::coll
