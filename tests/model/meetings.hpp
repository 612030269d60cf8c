// A strand's teams, active sets and collectives, which run while its traffic is in flight.
#pragma once

#include "basics.hpp"

namespace model {

class Meetings {
public:
    // These two are collective. `reversed` holds every PE.
    Meetings(Random& random, shmem_team_t reversed);
    ~Meetings();

    void take_step();
    // Once every PE has taken its steps.
    void check();

private:
    struct Group {
        std::vector<int> pes;
        shmem_team_t team = SHMEM_TEAM_INVALID;
        // Of an active set.
        int log_stride = 0;
        long* sync = nullptr;

        int size() const { return static_cast<int>(pes.size()); }
        int my_rank() const { return static_cast<int>(std::ranges::find(pes, me) - pes.begin()); }
        bool has_me() const { return my_rank() < size(); }
    };
    enum Kind { broadcast, fcollect, collect, alltoall, sum, maximum, inscan, exscan, kind_count };

    void split(const Group& parent);
    void keep(Group team);
    void run_collective(const Group& group);
    static void call(Kind kind, const Group& group, Word* dest, Word* source, std::size_t count,
                     int root);

    Random& random_;
    std::vector<Group> teams_;  // The first is not ours to destroy.
    // No part of these is used twice in an epoch, so each is ready on every PE.
    Region buffers_;
    Region syncs_;
    std::size_t words_used_ = 0;
    std::size_t syncs_used_ = 0;
};

}  // namespace model
