// In a job that gathers by host, a message to another host takes two rings. It goes in an envelope
// that names its target to the sender's gateway there. It is then moved to the target's ring from
// that gateway, in an envelope that names its sender.
//
// Any PE of the host does the moving, so no message waits for a gateway that is computing. When a
// target has no room, the messages behind its own pass them, so that one busy PE does not hold up
// its neighbours'. Their sender has to wait only once its ring is full.
#pragma once

#include <random>
#include <vector>

#include "runtime/messages/frame.hpp"
#include "runtime/messages/incoming.hpp"
#include "spml/route.hpp"

namespace isomer::runtime {

class Relay {
public:
    // An envelope for it goes to the PE that holds up its sender's requests, if any does.
    static constexpr int to_obstacle = -1;

    // `neighbours` are the host's PEs, in order.
    Relay(const RingLayout& layout, spml::Route& route, std::vector<int> neighbours, int my_pe);

    int gateway_count() const { return static_cast<int>(gateways_.size()); }
    // Moves what there is room for. False if that was nothing.
    bool move_frames();

private:
    static constexpr int has_passed = -2;  // An envelope's addressee, once it has been moved.

    bool move_frames(int gateway, int sender, RingKind ring);
    void pass_obstacle(int gateway, int sender, RingKind ring);
    bool deliver(int gateway, int sender, RingKind ring, const std::byte* frame);
    Incoming rings_of(int pe) const;

    const RingLayout& layout_;
    spml::Route& route_;
    std::vector<int> gateways_;
    int first_;  // PEs start at different gateways, so that they seldom meet.
    std::vector<int> senders_;
    std::minstd_rand random_;
    std::uint64_t frames_moved_ = 0;
};

}  // namespace isomer::runtime
