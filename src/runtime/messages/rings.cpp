#include "runtime/messages/rings.hpp"

#include <algorithm>

namespace isomer::runtime {
namespace {

// Rings shrink as jobs grow, to stay within the budget for up to 2,048 PEs.
constexpr std::size_t budget = 8 * MiB;
constexpr std::size_t smallest_ring = 2 * KiB;
constexpr std::size_t largest_ring = 256 * KiB;

// Space that has been read but not yet handed back never keeps a frame out of an empty ring.
static_assert(Rings::largest_frame <= smallest_ring - smallest_ring / 4);
static_assert(Rings::largest_frame % cache_line == 0);

std::size_t ring_capacity(int n_pes) {
    return std::clamp(std::bit_floor(budget / 2 / n_pes), smallest_ring, largest_ring);
}

}  // namespace

std::size_t Rings::counters_size(int n_pes) { return (1 + 2 * n_pes) * cache_line; }

std::size_t Rings::memory_size(int n_pes) {
    return counters_size(n_pes) + 2 * n_pes * (ring_capacity(n_pes) + largest_frame);
}

Rings::Rings(const spml::Paths& paths, int n_pes, spml::Location memory)
    : my_pe_(paths.segments->my_pe()),
      n_pes_(n_pes),
      capacity_(ring_capacity(n_pes_)),
      heap_(paths.segments->of(memory).start),
      doorbell_(memory),
      written_(doorbell_ + cache_line),
      freed_(written_ + n_pes_ * cache_line),
      rings_(memory + counters_size(n_pes_)),
      // A packed channel's atomics are the target CPU's, whatever performs the program's.
      route_({paths.segments, paths.rma, paths.rma, paths.transport}, spml::ChannelUse::ordered),
      positions_(2 * n_pes_) {
    route_.batch(1);
    for (int pe = 0; pe < n_pes_; ++pe) {
        if (paths.is_neighbour(pe)) neighbours_.push_back({pe});
    }
}

void Rings::free_space(int pe, Lane lane) {
    Positions& at = positions(pe, lane);
    at.reported_read = at.read;
    const auto freed = notice(counter(freed_, my_pe_, lane), at.read);
    const bool watches_counters = route_.address_of({pe, freed_}) != nullptr;
    route_.put_signal({pe, {}}, nullptr, 0, std::span(freed).first(watches_counters ? 1 : 2));
}

}  // namespace isomer::runtime
