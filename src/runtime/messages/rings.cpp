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

std::size_t Rings::block_size(int n_pes) {
    return sizeof(Header) + 2 * (ring_capacity(n_pes) + largest_frame);
}

std::size_t Rings::memory_size(int n_pes) {
    const std::size_t callers = doorbell_bits * caller_words(n_pes) * sizeof(std::uint64_t);
    return align_up(cache_line + callers + n_pes * block_size(n_pes), memheap::page_size());
}

Rings::Rings(const spml::Paths& paths, int n_pes, spml::Location memory)
    : my_pe_(paths.segments->my_pe()),
      n_pes_(n_pes),
      capacity_(ring_capacity(n_pes_)),
      block_size_(block_size(n_pes_)),
      segment_(paths.segments->of(memory).start),
      doorbell_(memory),
      blocks_(callers(doorbell_bits, 0)),
      // A packed channel's atomics are the target CPU's, whatever performs the program's.
      route_({paths.segments, paths.rma, paths.rma, paths.transport}, spml::ChannelUse::ordered) {
    route_.batch(1);
    for (int pe = 0; pe < n_pes_; ++pe) {
        if (paths.is_neighbour(pe)) neighbours_.push_back({pe});
    }
}

void Rings::introduce_myself(int pe) {
    const int turn = my_pe_ / doorbell_bits;
    route_.atomic({pe, callers(my_pe_ % doorbell_bits, turn / 64)},
                  {spml::AtomicOp::bit_or, sizeof(std::uint64_t), std::uint64_t{1} << turn % 64});
    route_.fence();
}

void Rings::free_space(int pe, Lane lane) {
    Positions& at = positions(pe, lane);
    at.reported_read = at.read;
    const auto signals = notice(freed(my_pe_, lane), at.read);
    const bool watches_counters = route_.address_of({pe, doorbell_}) != nullptr;
    route_.put_signal({pe, {}}, nullptr, 0, std::span(signals).first(watches_counters ? 1 : 2));
}

}  // namespace isomer::runtime
