// When the progress thread next looks at a port, and whether it also listens for arrivals.
//
// A program that is in the library serves its port itself, and waking this thread for each message
// would only interrupt it. One that computes, or spins on a flag, needs the thread to listen. No
// link promises an event for everything, so every sleep has a time limit.
#pragma once

#include <algorithm>
#include <chrono>

namespace isomer::spml::net {

using Clock = std::chrono::steady_clock;

class Vigil {
public:
    // What one look found.
    struct Findings {
        bool present = false;     // The program is using the port right now.
        bool stirred = false;     // It has done so since the last look, or the link had work.
        bool served = false;      // This look received a packet.
        bool unfinished = false;  // The link holds work of ours, or gives no descriptor.
        bool owing = false;       // An acknowledgement is waiting for a ride.
    };
    enum class Waking { otherwise, by_descriptor, by_time };

    // A program that was seen more recently than this is present. It takes a longer absence to
    // start listening than to go on.
    Clock::duration shortest_absence() const {
        return std::chrono::microseconds(eagerness_ > 0 ? 25 : 200);
    }

    // Takes a look's findings, and says whether to listen on the link's descriptor.
    bool listens_after(const Findings& found, Waking waking) {
        if (found.served && !found.present) {
            eagerness_ = eager_looks;
            if (waking == Waking::by_descriptor) missed_events_ = 0;
            if (waking == Waking::by_time) missed_events_ = std::min(missed_events_ + 1, deaf);
        } else if (found.present && !found.served && eagerness_ > 0) {
            --eagerness_;
        }
        return !found.present || eagerness_ > 0;
    }

    Clock::duration nap_after(const Findings& found) {
        using namespace std::chrono_literals;
        const auto longer = [&](int factor, Clock::duration least, Clock::duration most) {
            return std::clamp(factor * nap_, least, most);
        };
        // Each tick interrupts the program, so they grow further apart while it stays.
        if (found.present) return nap_ = eagerness_ > 0 ? 100us : longer(2, 500us, 2ms);
        if (found.stirred) nap_ = {};
        if (found.unfinished || missed_events_ == deaf) return nap_ = longer(2, 20us, 1ms);
        return nap_ = longer(4, 100us, found.owing ? 10ms : 100ms);
    }

private:
    // Having been needed once, the thread keeps listening for this many looks that it was not.
    static constexpr int eager_looks = 16;
    // A packet may just arrive as a nap ends, but not twice in a row.
    static constexpr int deaf = 2;

    int eagerness_ = 0;
    int missed_events_ = 0;
    Clock::duration nap_{};
};

}  // namespace isomer::spml::net
