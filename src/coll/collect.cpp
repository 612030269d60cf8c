#include "coll/algorithms.hpp"
#include "coll/slices.hpp"

namespace isomer::coll {

void fcollect_staged(Group& group, Buffers buffers, std::size_t size) {
    Stage stage(size * group.size());
    std::copy_n(group.local(buffers.source), size, stage.data() + size * group.rank());
    stage.merge(group);
    std::copy_n(stage.data(), size * group.size(), group.local(buffers.dest));
}

// Each member reads every source, starting from its own so that they spread out.
void fcollect_on_island(Group& group, Buffers buffers, std::size_t size) {
    group.sync();
    for (int step = 0; step < group.size(); ++step) {
        const int rank = (group.rank() + step) % group.size();
        group.route().get(group.local(buffers.dest + rank * size), group.at(rank, buffers.source),
                          size);
    }
    group.sync_island();
}

// Leaders gather their islands' parts and exchange them, and their neighbours copy the result.
void fcollect_by_leaders(Group& group, Buffers buffers, std::size_t size) {
    std::byte* dest = group.local(buffers.dest);
    group.sync();
    if (group.is_leader()) {
        for (const int rank : group.ranks_on(group.my_island())) {
            group.route().get(dest + rank * size, group.at(rank, buffers.source), size);
        }
        const auto parts_of = [&](int island, SliceVisitor visit) {
            for (const int rank : group.ranks_on(island)) visit({rank * size, size});
        };
        IslandGather{buffers.dest, dest, parts_of, 0}.run(group);
    }
    group.sync_island();
    if (!group.is_leader()) {
        group.route().get(dest, group.at(group.leader_of(group.my_island()), buffers.dest),
                          size * group.size());
    }
    group.sync_island();
}

// A member knows only its own offset, so it writes its part to the others.
void collect_on_island(Group& group, Location mine, const void* source, std::size_t size) {
    for (int step = 0; step < group.size() && size > 0; ++step) {
        group.route().put(group.at((group.rank() + step) % group.size(), mine), source, size);
    }
    group.sync_island();
}

void collect_at_first(Group& group, Location mine, const void* source, std::size_t size) {
    if (size > 0) group.route().put(group.at(0, mine), source, size);
    group.route().complete();
    group.sync();
}

}  // namespace isomer::coll
