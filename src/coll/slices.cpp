#include "coll/slices.hpp"

namespace isomer::coll {

void HostGather::run(Group& group) const {
    const int hosts = group.host_count();
    const int me = group.my_host();
    // This host has the slices of `known` hosts, from itself upwards and round.
    for (int known = 1, step = first_step; known < hosts; known *= 2, ++step) {
        const int receiver = (me + hosts - known) % hosts;
        if (receiver != complete_host) {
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
            for (int i = 0; i < std::min(known, hosts - known); ++i)
                slices_of((me + i) % hosts, extend);
            group.route().fence();
            group.put_and_signal(rank, dest + run.offset, held + run.offset, run.size, step);
        }
        if (me != complete_host) group.await_signal(step);
    }
}

}  // namespace isomer::coll
