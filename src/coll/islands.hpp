// A team's members, sorted into islands that are each led by their lowest rank. An island is
// whatever PEs reach each other by loads and stores: a host, or with the shortcut off a single PE.
#pragma once

#include <span>
#include <vector>

#include "core/numbering.hpp"
#include "core/self.hpp"

namespace isomer::coll {

class Islands {
public:
    Islands(const core::Self& self, const core::Numbering& members);

    const core::Numbering& members() const { return members_; }
    int size() const { return members_.size(); }
    int rank() const { return rank_; }

    int island_count() const { return static_cast<int>(starts_.size()) - 1; }
    int my_island() const { return my_island_; }
    int island_of(int rank) const;
    // Ascending.
    std::span<const int> ranks_on(int island) const {
        return {&ranks_[starts_[island]], ranks_.data() + starts_[island + 1]};
    }
    int leader_of(int island) const { return ranks_on(island)[0]; }
    bool is_leader() const { return place_on_island_ == 0; }
    int place_on_island() const { return place_on_island_; }
    // Whether each island has one run of ranks, which lets a scan work island by island.
    bool ranks_follow_islands() const { return ranks_follow_islands_; }

private:
    core::Numbering members_;
    int rank_;
    std::vector<int> ranks_;  // One island's after another's.
    std::vector<int> starts_ = {0};
    int my_island_ = 0;
    int place_on_island_ = 0;
    bool ranks_follow_islands_ = false;
};

}  // namespace isomer::coll
