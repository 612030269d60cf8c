#include "coll/islands.hpp"

#include <algorithm>
#include <unordered_map>

namespace isomer::coll {

Islands::Islands(const core::Self& self, const core::Numbering& members)
    : members_(members), rank_(members.rank_of(self.my_pe)) {
    std::unordered_map<int, std::size_t> island_numbers;
    std::vector<std::vector<int>> islands;
    for (int rank = 0; rank < size(); ++rank) {
        const auto [entry, is_new] =
            island_numbers.try_emplace(self.paths.island_of(members.pe(rank)), islands.size());
        if (is_new) islands.emplace_back();
        if (rank == rank_) {
            my_island_ = static_cast<int>(entry->second);
            place_on_island_ = static_cast<int>(islands[my_island_].size());
        }
        islands[entry->second].push_back(rank);
    }
    for (const std::vector<int>& ranks : islands) {
        ranks_.insert(ranks_.end(), ranks.begin(), ranks.end());
        starts_.push_back(static_cast<int>(ranks_.size()));
    }
    ranks_follow_islands_ = std::ranges::is_sorted(ranks_);
}

int Islands::island_of(int rank) const {
    const auto place = std::ranges::find(ranks_, rank) - ranks_.begin();
    return static_cast<int>(std::ranges::upper_bound(starts_, place) - starts_.begin()) - 1;
}

}  // namespace isomer::coll
