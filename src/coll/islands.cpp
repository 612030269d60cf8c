#include "coll/islands.hpp"

#include <algorithm>
#include <unordered_map>

namespace isomer::coll {

Islands::Islands(const core::Self& self, const core::Numbering& members)
    : members_(members), rank_(members.rank_of(self.my_pe)) {
    std::unordered_map<int, int> island_numbers;
    std::vector<std::vector<core::Triplet>> islands;
    const int mine = self.paths.island_of(self.my_pe);
    for (int rank = 0; rank < size(); ++rank) {
        const int name = self.paths.island_of(members.pe(rank));
        if (rank == rank_) place_on_island_ = static_cast<int>(neighbours_.size());
        if (name == mine) neighbours_.push_back(rank);
        const auto [entry, is_new] = island_numbers.try_emplace(name, islands.size());
        if (is_new) islands.emplace_back();
        blocks_are_islands_ &= entry->second == std::ssize(islands) - 1;

        std::vector<core::Triplet>& runs = islands[entry->second];
        if (!is_new && runs.back().size == 1) runs.back().stride = rank - runs.back().start;
        if (is_new || runs.back().at(runs.back().size) != rank) runs.push_back({rank, 1, 0});
        ++runs.back().size;
    }
    my_island_ = island_numbers.at(mine);
    for (const std::vector<core::Triplet>& runs : islands) {
        runs_.insert(runs_.end(), runs.begin(), runs.end());
        starts_.push_back(static_cast<int>(runs_.size()));
    }
}

int Islands::island_of(int rank) const {
    const auto holds_it = [&](const core::Triplet& run) { return run.index_of(rank) >= 0; };
    const auto place = std::ranges::find_if(runs_, holds_it) - runs_.begin();
    return static_cast<int>(std::ranges::upper_bound(starts_, place) - starts_.begin()) - 1;
}

int Islands::rank_at(int island, int place) const {
    for (const core::Triplet& run : runs_on(island)) {
        if (place < run.size) return run.at(place);
        place -= run.size;
    }
    return -1;
}

}  // namespace isomer::coll
