// A team's members, sorted into islands that are each led by their lowest rank. An island is
// whatever PEs reach each other by loads and stores: a host, or with the shortcut off a single PE.
//
// Ranks are kept as evenly spaced runs, of which launchers give each host one.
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
    // Both ascend. The second has the ranks on this member's island, its own included.
    std::span<const core::Triplet> runs_on(int island) const {
        return {&runs_[starts_[island]], runs_.data() + starts_[island + 1]};
    }
    std::span<const int> neighbours() const { return neighbours_; }
    // -1 if the island has no such place.
    int rank_at(int island, int place) const;
    int leader_of(int island) const { return runs_[starts_[island]].start; }
    bool is_leader() const { return place_on_island_ == 0; }
    int place_on_island() const { return place_on_island_; }

    // What depends on the order of ranks works block by block. The blocks are the islands if each
    // of those has consecutive ranks, and single members if not.
    bool blocks_are_islands() const { return blocks_are_islands_; }
    int block_count() const { return blocks_are_islands_ ? island_count() : size(); }
    int my_block() const { return blocks_are_islands_ ? my_island_ : rank_; }
    int head_of(int block) const { return blocks_are_islands_ ? leader_of(block) : block; }

private:
    core::Numbering members_;
    int rank_;
    std::vector<core::Triplet> runs_;  // One island's after another's.
    std::vector<int> starts_ = {0};
    std::vector<int> neighbours_;
    int my_island_ = 0;
    int place_on_island_ = 0;
    bool blocks_are_islands_ = true;
};

}  // namespace isomer::coll
