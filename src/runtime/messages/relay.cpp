#include "runtime/messages/relay.hpp"

#include "base/error.hpp"
#include "spml/gateways.hpp"

namespace isomer::runtime {

Relay::Relay(const RingLayout& layout, spml::Route& route, std::vector<int> neighbours, int my_pe)
    : layout_(layout),
      route_(route),
      gateways_(std::move(neighbours)),
      first_(static_cast<int>(std::ranges::find(gateways_, my_pe) - gateways_.begin())) {
    gateways_.resize(std::min(gateway_count(), spml::Gateways::most_on_a_host));
}

bool Relay::move_frames() {
    const std::uint64_t before = frames_moved_;
    for (int turn = 0; turn < gateway_count(); ++turn) {
        const int gateway = (first_ + turn) % gateway_count();
        const Incoming rings = rings_of(gateways_[gateway]);
        std::uint64_t* const lock = rings.word(layout_.relay_lock());
        if (!rings.is_rung() || __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE) != 0) continue;
        senders_.clear();
        rings.answer_doorbell([&](int sender) { senders_.push_back(sender); });
        // In a fixed order, the first could take all the room that a target ever makes.
        std::ranges::shuffle(senders_, random_);
        for (const int sender : senders_) {
            const bool moved_requests = move_frames(gateway, sender, RingKind::requests);
            if (move_frames(gateway, sender, RingKind::replies) && moved_requests) continue;
            const auto [word, update] = layout_.ring_of_doorbell(sender);
            spml::shm::apply(rings.address_of(word), update, nullptr);
        }
        __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
    }
    return frames_moved_ != before;
}

// False if any was left.
bool Relay::move_frames(int gateway, int sender, RingKind ring) {
    const bool moved_all =
        rings_of(gateways_[gateway])
            .read(
                sender, ring,
                [&](std::byte* frame, const std::byte* /*end*/) {
                    return frame + (deliver(gateway, sender, ring, frame)
                                        ? FrameHeader(frame).frame_size()
                                        : 0);
                },
                [&](std::uint64_t bytes) {
                    route_.atomic({sender, layout_.freed(gateways_[gateway], ring)},
                                  {spml::AtomicOp::add, sizeof bytes, bytes});
                });
    if (!moved_all) pass_obstacle(gateway, sender, ring);
    return moved_all;
}

// All that is left before `passed` is for the PE that the first frame is for.
void Relay::pass_obstacle(int gateway, int sender, RingKind ring) {
    const Incoming from = rings_of(gateways_[gateway]);
    RingLayout::Positions& at = from.positions(sender, ring);
    const int obstacle = FrameHeader(from.frame_at(sender, ring, at.read)).addressee();
    const std::uint64_t end = from.load(layout_.written(sender, ring));
    for (at.passed = std::max(at.passed, at.read); at.passed < end;) {
        std::byte* const frame = from.frame_at(sender, ring, at.passed);
        const FrameHeader envelope(frame);
        if (envelope.addressee() != obstacle) {
            if (!deliver(gateway, sender, ring, frame)) return;
            const FrameHeader empty = FrameHeader::envelope(has_passed, envelope.body_size());
            std::memcpy(frame, &empty, sizeof empty);
        }
        at.passed += envelope.frame_size();
    }
}

bool Relay::deliver(int gateway, int sender, RingKind ring, const std::byte* frame) {
    const FrameHeader envelope(frame);
    int target = envelope.addressee();
    if (target == has_passed) return true;
    const bool seeks_obstacle = target == to_obstacle;
    if (seeks_obstacle) {
        const Incoming from = rings_of(gateways_[gateway]);
        const std::uint64_t stuck = from.positions(sender, RingKind::requests).read;
        if (stuck >= from.load(layout_.written(sender, RingKind::requests))) return true;
        target = FrameHeader(from.frame_at(sender, RingKind::requests, stuck)).addressee();
    }
    const Incoming to = rings_of(target);
    const int writer = layout_.relayed_by(gateway);
    const std::uint64_t position = to.load(layout_.written(writer, ring));
    const std::uint64_t end = position + envelope.frame_size();
    if (end - to.load(layout_.freed(writer, ring)) > layout_.capacity()) return false;

    std::byte* const copy = to.frame_at(writer, ring, position);
    const FrameHeader from_sender = FrameHeader::envelope(sender, envelope.body_size());
    std::memcpy(copy, &from_sender, sizeof from_sender);
    std::memcpy(copy + sizeof envelope, frame + sizeof envelope, envelope.body_size());
    __atomic_store_n(to.word(layout_.written(writer, ring)), end, __ATOMIC_RELEASE);
    frames_moved_ += seeks_obstacle ? 0 : 1;  // That is no progress, so a wait may fall asleep.
    return true;
}

Incoming Relay::rings_of(int pe) const {
    const spml::Location start(layout_.doorbell().segment(), 0);
    std::byte* const segment =
        pe >= 0 && pe < layout_.n_pes() ? route_.address_of({pe, start}) : nullptr;
    if (segment == nullptr)
        fail("a message for this host names PE {}: a stray write may have damaged it", pe);
    return {layout_, segment};
}

}  // namespace isomer::runtime
