// Large scans go by slices: a member carries its slice through the others in rank order, so each
// reads and writes n bytes in all.
#include <vector>

#include "coll/algorithms.hpp"
#include "coll/slices.hpp"

namespace isomer::coll {
namespace {

constexpr std::size_t scan_piece = 8 * KiB;
constexpr std::size_t network_buffer_size = 4 * MiB;

// Through the members on this island. `first_term`, if not null, stands for the slice of the
// leader's source and of every island before it, and an exclusive scan then leaves the leader's
// dest alone.
void carry_on_island(Group& group, Buffers buffers, Slice slice, Fold fold, Scan kind,
                     const std::byte* first_term) {
    const std::span<const int> ranks = group.ranks_on(group.my_island());
    alignas(cache_line) std::array<std::array<std::byte, scan_piece>, 2> sums;
    alignas(cache_line) std::array<std::byte, scan_piece> fetched;
    for_each_piece(slice, scan_piece, [&](Slice piece) {
        const auto term_of = [&](int rank) {
            return view(group, rank, buffers.source + piece.offset, piece.size, fetched.data());
        };
        const auto give = [&](int rank, const std::byte* sum) {
            group.route().put(group.at(rank, buffers.dest + piece.offset), sum, piece.size);
        };
        std::byte* lower = sums[0].data();
        std::byte* with_rank = sums[1].data();
        std::copy_n(
            first_term != nullptr ? first_term + (piece.offset - slice.offset) : term_of(ranks[0]),
            piece.size, lower);
        if (kind == Scan::inclusive) {
            give(ranks[0], lower);
        } else if (first_term == nullptr) {
            std::fill_n(with_rank, piece.size, std::byte{0});
            give(ranks[0], with_rank);
        }
        for (const int rank : ranks.subspan(1)) {
            fold(with_rank, lower, term_of(rank), piece.size);
            give(rank, kind == Scan::inclusive ? with_rank : lower);
            std::swap(lower, with_rank);
        }
    });
}

// Through `count` members on any islands. Their terms are fetched together, so a piece of the slice
// costs one round trip.
void carry_between_islands(Group& group, int count, FunctionRef<int(int)> rank_at, Buffers buffers,
                           Slice slice, Fold fold, Scan kind) {
    const std::size_t room =
        std::min(slice.size, align_up(network_buffer_size / count + 1, cache_line));
    // The first is the sum of nothing.
    std::vector<std::byte> sums((count + 1) * room);
    const auto sum_of_first = [&](int terms) { return sums.data() + terms * room; };
    for_each_piece(slice, room, [&](Slice piece) {
        for (int i = 0; i < count; ++i) {
            group.route().get(sum_of_first(i + 1),
                              group.at(rank_at(i), buffers.source + piece.offset), piece.size,
                              spml::Completion::at_quiet);
        }
        group.route().complete();
        for (int i = 0; i < count; ++i) {
            if (i > 0) fold(sum_of_first(i + 1), sum_of_first(i), sum_of_first(i + 1), piece.size);
            group.route().put(group.at(rank_at(i), buffers.dest + piece.offset),
                              sum_of_first(kind == Scan::inclusive ? i + 1 : i), piece.size);
        }
    });
    group.route().complete();
}

}  // namespace

void scan_staged(Group& group, Buffers buffers, std::size_t size, Fold fold, Scan kind) {
    for_each_piece({0, size}, Mailbox::capacity, [&](Slice piece) {
        Stage sum(piece.size);  // Zero is the sum of nothing, in every type.
        const std::byte* mine = group.local(buffers.source + piece.offset);
        const bool has_lower = group.combine_lower(sum.data(), mine, piece.size, fold);
        if (kind == Scan::inclusive && has_lower) fold(sum.data(), sum.data(), mine, piece.size);
        if (kind == Scan::inclusive && !has_lower) std::copy_n(mine, piece.size, sum.data());
        std::copy_n(sum.data(), piece.size, group.local(buffers.dest + piece.offset));
    });
}

void scan_on_island(Group& group, Buffers buffers, std::size_t size, Fold fold, Scan kind) {
    group.sync();
    carry_on_island(group, buffers, slice_of(size, group.size(), group.rank()), fold, kind,
                    nullptr);
    group.sync_island();
}

// Each island's total goes to its leader's dest, where the leaders replace it with the total of the
// islands before. So only 2n bytes leave an island, however many members it has.
void scan_by_leaders(Group& group, Buffers buffers, std::size_t size, Fold fold, Scan kind) {
    const std::span<const int> neighbours = group.ranks_on(group.my_island());
    const Slice slice =
        slice_of(size, static_cast<int>(neighbours.size()), group.place_on_island());
    const auto leaders_part = [&](Location array) {
        std::vector<std::byte> part(slice.size);
        if (slice.size > 0)
            group.route().get(part.data(), group.at(neighbours[0], array + slice.offset),
                              slice.size);
        return part;
    };

    group.sync_island();
    // In place, the total overwrites it.
    std::vector<std::byte> first_term = leaders_part(buffers.source);
    reduce_my_slice(group, buffers, size, fold, neighbours.first(1));
    group.sync();
    if (group.is_leader()) {
        carry_between_islands(
            group, group.island_count(), [&](int island) { return group.leader_of(island); },
            {buffers.dest, buffers.dest}, slice_of(size, group.island_count(), group.my_island()),
            fold, Scan::exclusive);
    }
    group.sync();
    if (group.my_island() > 0) {
        fold(first_term.data(), leaders_part(buffers.dest).data(), first_term.data(), slice.size);
    }
    carry_on_island(group, buffers, slice, fold, kind, first_term.data());
    group.sync_island();
}

void scan_by_members(Group& group, Buffers buffers, std::size_t size, Fold fold, Scan kind) {
    group.sync();
    carry_between_islands(
        group, group.size(), [](int rank) { return rank; }, buffers,
        slice_of(size, group.size(), group.rank()), fold, kind);
    group.sync();
}

}  // namespace isomer::coll
