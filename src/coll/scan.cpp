#include <memory>

#include "coll/algorithms.hpp"
#include "coll/slices.hpp"

namespace isomer::coll {

void scan_staged(Group& group, Buffers buffers, std::size_t size, Fold fold, Scan kind) {
    Stage result(size);  // Zero is the sum of nothing, in every type.
    const std::byte* mine = group.local(buffers.source);
    const bool has_lower = group.combine_lower(result.data(), mine, size, fold);
    if (kind == Scan::inclusive && has_lower) fold(result.data(), result.data(), mine, size);
    if (kind == Scan::inclusive && !has_lower) std::copy_n(mine, size, result.data());
    std::copy_n(result.data(), size, group.local(buffers.dest));
}

// Each member carries one slice through all the members in rank order, so it reads and writes n
// bytes in all. Ranks need not follow hosts, which rules out working host by host.
void scan_by_slices(Group& group, Buffers buffers, std::size_t size, Fold fold, Scan kind) {
    constexpr std::size_t piece_size = 8 * KiB;
    alignas(cache_line) std::array<std::array<std::byte, piece_size>, 2> sums;
    alignas(cache_line) std::array<std::byte, piece_size> fetched;
    group.sync();
    for_each_piece(slice_of(size, group.size(), group.rank()), piece_size, [&](Slice piece) {
        std::byte* lower = sums[0].data();
        std::byte* with_rank = sums[1].data();
        std::fill_n(lower, piece.size, std::byte{0});
        for (int rank = 0; rank < group.size(); ++rank) {
            const std::byte* term =
                view(group, rank, buffers.source + piece.offset, piece.size, fetched.data());
            if (rank == 0) std::copy_n(term, piece.size, with_rank);
            if (rank > 0) fold(with_rank, lower, term, piece.size);
            group.route().put(group.at(rank, buffers.dest + piece.offset),
                              kind == Scan::inclusive ? with_rank : lower, piece.size);
            std::swap(lower, with_rank);
        }
    });
    group.route().complete();
    group.sync();
}

}  // namespace isomer::coll
