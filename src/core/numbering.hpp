// The members of a team, and the translation between their ranks in it and world PE numbers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace isomer::core {

// Ranks start, start + stride, ... of some parent.
struct Triplet {
    int start;
    int stride;
    int size;

    int at(int index) const { return start + index * stride; }
    // -1 if `value` is not one of them.
    int index_of(int value) const;
    // Whether they are distinct, and all in [0, parent_size).
    bool fits(int parent_size) const {
        const std::int64_t last = start + (std::int64_t{size} - 1) * stride;
        return size > 0 && (stride != 0 || size == 1) && start >= 0 && start < parent_size &&
               last >= 0 && last < parent_size;
    }
    bool operator==(const Triplet&) const = default;
};

class Numbering {
public:
    explicit Numbering(Triplet world_pes) : triplet_(world_pes) {}
    // `world_pes` ascend. Hosts can hold any set of PEs, so a team need not be a triplet.
    static Numbering of(std::vector<int> world_pes);

    int size() const { return triplet_.size; }
    int pe(int rank) const { return list_ ? (*list_)[triplet_.at(rank)] : triplet_.at(rank); }
    // -1 if `pe` is not a member.
    int rank_of(int pe) const;

    // `ranks` fit this team.
    Numbering subset(Triplet ranks) const;
    std::optional<Triplet> as_triplet() const;

private:
    Triplet triplet_;  // Of `list_` if there is one, and of the world if not.
    std::shared_ptr<const std::vector<int>> list_;
};

}  // namespace isomer::core
