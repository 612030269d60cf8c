#include "inspect/profile/gather.hpp"

#include <cstring>

namespace isomer::inspect::profile {

// The heap may be full, or have no size at all. The slots of split teams are always there, and
// nothing reads them again, so the bytes pass through those: a length, and then a piece.
std::vector<std::string> gather(coll::Group& world, std::string_view mine) {
    const coll::SlotLayout layout(world.self().n_pes);
    const spml::Location length_field = layout.cell(coll::team_slots.first, 0);
    const spml::Location window = length_field + sizeof(std::size_t);
    const std::size_t capacity =
        std::min(MiB, layout.cell(coll::team_slots.end, 0).offset() - window.offset());

    std::vector<std::string> all(world.rank() == 0 ? world.size() : 0);
    while (world.highest(mine.size()) > 0) {
        const std::size_t length =
            mine.copy(reinterpret_cast<char*>(world.local(window)), capacity);
        std::memcpy(world.local(length_field), &length, sizeof length);
        mine.remove_prefix(length);
        world.sync();
        for (int rank = 0; rank < std::ssize(all); ++rank) {
            std::size_t size = 0;
            world.route().get(&size, world.at(rank, length_field), sizeof size);
            if (size == 0) continue;
            all[rank].resize(all[rank].size() + size);
            world.route().get(&*(all[rank].end() - static_cast<std::ptrdiff_t>(size)),
                              world.at(rank, window), size);
        }
    }
    return all;
}

}  // namespace isomer::inspect::profile
