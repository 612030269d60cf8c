#include "runtime/messages/rings.hpp"

#include "base/error.hpp"

namespace isomer::runtime {

Rings::Rings(const spml::Paths& paths, int n_pes, spml::Location memory)
    : RingLayout(n_pes, memory),
      my_pe_(paths.segments->my_pe()),
      incoming_(*this, paths.segments->of(memory).start),
      // A packed channel's atomics are the target CPU's, whatever performs the program's.
      route_({paths.segments, paths.rma, paths.rma, paths.transport}, spml::ChannelUse::ordered),
      cursors_(nullptr, 4 * sizeof(isomer_cursor) * n_pes, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS),
      gateways_(paths.transport != nullptr ? paths.transport->gateways() : nullptr) {
    if (!cursors_) fail_with_errno("could not make room for active messages");
    route_.batch(1);
    std::vector<int> host;
    for (int pe = 0; pe < n_pes; ++pe) {
        if (paths.is_neighbour(pe)) neighbours_.push_back({host.emplace_back(pe)});
    }
    if (gateways_ != nullptr) relay_.emplace(*this, route_, std::move(host), my_pe_);
    if (paths.transport != nullptr) {
        staging_.emplace(batch(), std::bind_front(&Rings::send, this),
                         [transport = paths.transport] { transport->poll(); });
    }
}

// A batch ends with its lap, unless its first frame runs on past that.
bool Rings::open(int pe, RingKind ring, std::size_t size) {
    isomer_cursor& next = cursor(pe, ring);
    if (!has_room(pe, ring, batch()) && !has_room(pe, ring, size)) return false;
    const Clock::time_point now = Clock::now();
    const bool is_slow = now - std::exchange(last_opened_, now) > long_batch;
    const std::uint64_t batch_end = next.written + (is_slow ? small_batch : batch());
    const std::uint64_t lap_end = (next.written | (capacity() - 1)) + 1;
    const std::uint64_t limit = std::max(
        next.written + size,
        std::min({batch_end, lap_end, incoming_.positions(pe, ring).known_freed + capacity()}));
    if (std::byte* mapped = route_.address_of({pe, frame_at(my_pe_, ring, next.written)})) {
        next.origin = reinterpret_cast<std::uintptr_t>(mapped) - next.written;
        next.published =
            reinterpret_cast<std::uint64_t*>(route_.address_of({pe, written(my_pe_, ring)}));
        next.limit = limit;
    } else if (staging_) {
        staging_->open(next, limit);
    }
    return true;
}

void Rings::send(const isomer_cursor& from, std::uint64_t position,
                 std::span<const std::byte> frames) {
    const std::ptrdiff_t index = &from - plain_cursors();
    const auto pe = static_cast<int>(index % n_pes());
    const auto ring = static_cast<RingKind>(index / n_pes() % 2);
    if (position == 0) {
        const auto [word, update] = introduction(my_pe_);
        route_.atomic({pe, word}, update);
        route_.fence();
    }
    const std::array<spml::Signal, 2> notice = {
        {{written(my_pe_, ring), {spml::AtomicOp::set, sizeof position, position + frames.size()}},
         ring_of_doorbell(my_pe_)}};
    route_.put_signal({pe, frame_at(my_pe_, ring, position)}, frames.data(), frames.size(), notice);
}

void Rings::free_space(int writer, RingKind ring, std::uint64_t bytes) {
    route_.atomic(writer < n_pes() ? spml::Target{writer, freed(my_pe_, ring)}
                                   : spml::Target{my_pe_, freed(writer, ring)},
                  {spml::AtomicOp::add, sizeof bytes, bytes});
}

}  // namespace isomer::runtime
