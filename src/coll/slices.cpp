#include "coll/slices.hpp"

namespace isomer::coll {

void IslandGather::run(Group& group) const {
    const int islands = group.island_count();
    const int me = group.my_island();
    // This island has the slices of `known` islands, from itself upwards and round.
    for (int known = 1, step = first_step; known < islands; known *= 2, ++step) {
        const int receiver = (me + islands - known) % islands;
        if (receiver != complete_island) {
            const int rank = group.leader_of(receiver);
            Slice run = {0, 0};
            const auto extend = [&](Slice next) {
                if (next.size == 0) return;
                if (run.size > 0 && run.end() != next.offset) {
                    group.route().put(group.at(rank, dest + run.offset), held + run.offset,
                                      run.size);
                    run.size = 0;
                }
                run = run.size == 0 ? next : Slice{run.offset, run.size + next.size};
            };
            for (int i = 0; i < std::min(known, islands - known); ++i)
                slices_of((me + i) % islands, extend);
            group.route().fence();
            group.put_and_signal(rank, dest + run.offset, held + run.offset, run.size, step);
        }
        if (me != complete_island) group.await_signal(step);
    }
}

}  // namespace isomer::coll
