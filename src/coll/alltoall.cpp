#include <algorithm>

#include "coll/algorithms.hpp"

namespace isomer::coll {
namespace {

std::size_t part_offset(int rank, const spml::Strided& shape, std::ptrdiff_t stride) {
    return rank * shape.count * stride;
}

}  // namespace

// The stage holds the whole matrix, with a row from each member.
void alltoall_staged(Group& group, Buffers buffers, const spml::Strided& shape) {
    const std::size_t part = shape.block * shape.count;
    const std::size_t row = part * group.size();
    const auto dense = static_cast<std::ptrdiff_t>(shape.block);
    Stage stage(row * group.size());
    spml::shm::copy_strided(stage.data() + group.rank() * row, group.local(buffers.source),
                            {shape.block, shape.count * group.size(), dense, shape.source_stride});
    stage.merge(group);
    for (int rank = 0; rank < group.size(); ++rank) {
        spml::shm::copy_strided(
            group.local(buffers.dest + part_offset(rank, shape, shape.dest_stride)),
            stage.data() + rank * row + group.rank() * part,
            {shape.block, shape.count, shape.dest_stride, dense});
    }
}

// Every part moves once, in a single step: members write to other islands and read from their own.
void alltoall_direct(Group& group, Buffers buffers, const spml::Strided& shape) {
    const std::span<const int> neighbours = group.ranks_on(group.my_island());
    const std::size_t strangers = group.size() - neighbours.size();
    spml::Route& route = group.route();
    const Location for_me = buffers.source + part_offset(group.rank(), shape, shape.source_stride);
    const auto read_from = [&](int rank, std::size_t first, std::size_t count) {
        if (count == 0) return;
        const Location dest = buffers.dest + part_offset(rank, shape, shape.dest_stride);
        route.get_strided(group.local(dest + first * shape.dest_stride),
                          group.at(rank, for_me + first * shape.source_stride),
                          {shape.block, count, shape.dest_stride, shape.source_stride});
    };
    // A member's part for itself needs nobody, so half of it is copied during either sync.
    const std::size_t half = shape.count / 2;
    group.sync_during([&] { read_from(group.rank(), 0, half); }, false);

    const Location my_part = buffers.dest + part_offset(group.rank(), shape, shape.dest_stride);
    const spml::Atomic arrive = {spml::AtomicOp::add, sizeof(std::uint64_t), 1};
    for (int step = 1; step < group.size() && strangers > 0; ++step) {
        const int rank = (group.rank() + step) % group.size();
        if (std::ranges::binary_search(neighbours, rank)) continue;
        const std::byte* part =
            group.local(buffers.source + part_offset(rank, shape, shape.source_stride));
        if (shape.contiguous()) {
            route.put_signal(group.at(rank, my_part), part, shape.block * shape.count,
                             group.arrivals(), arrive, spml::Completion::at_quiet);
        } else {
            route.put_strided(group.at(rank, my_part), part, shape);
            route.fence();
            route.atomic(group.at(rank, group.arrivals()), arrive);
        }
    }

    for (std::size_t step = 1; step < neighbours.size(); ++step) {
        read_from(neighbours[(group.place_on_island() + step) % neighbours.size()], 0, shape.count);
    }
    group.sync_during([&] { read_from(group.rank(), half, shape.count - half); }, true);
    if (strangers == 0) return;
    group.await_arrivals(strangers);
    route.complete({spml::Scope::sources});
}

}  // namespace isomer::coll
