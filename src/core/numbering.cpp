#include "core/numbering.hpp"

#include <algorithm>

namespace isomer::core {

int Triplet::index_of(int value) const {
    if (size == 1) return value == start ? 0 : -1;
    const int index = (value - start) / stride;
    return index >= 0 && index < size && at(index) == value ? index : -1;
}

Numbering Numbering::of(std::vector<int> world_pes) {
    const int size = static_cast<int>(world_pes.size());
    const int stride = size > 1 ? world_pes[1] - world_pes[0] : 1;
    const auto uneven = [&](int pe, int next) { return next - pe != stride; };
    if (std::ranges::adjacent_find(world_pes, uneven) == world_pes.end()) {
        return Numbering({world_pes[0], stride, size});
    }
    Numbering listed({0, 1, size});
    listed.list_ = std::make_shared<const std::vector<int>>(std::move(world_pes));
    return listed;
}

int Numbering::rank_of(int pe) const {
    if (!list_) return triplet_.index_of(pe);
    const auto found = std::ranges::lower_bound(*list_, pe);
    if (found == list_->end() || *found != pe) return -1;
    return triplet_.index_of(static_cast<int>(found - list_->begin()));
}

Numbering Numbering::subset(Triplet ranks) const {
    Numbering child = *this;
    child.triplet_ = {triplet_.at(ranks.start), ranks.size > 1 ? triplet_.stride * ranks.stride : 1,
                      ranks.size};
    return child;
}

std::optional<Triplet> Numbering::as_triplet() const {
    if (list_) return {};
    return triplet_;
}

}  // namespace isomer::core
