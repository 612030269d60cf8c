// When the progress thread next looks at a port, and whether it also listens for arrivals.
//
// A program that is in the library serves its port itself, and waking this thread for each message
// would only interrupt it. One that computes, or spins on a flag, needs the thread to listen. No
// link promises an event for everything, so every sleep has a time limit.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace isomer::spml::net {

using Clock = std::chrono::steady_clock;

class NapPolicy {
public:
    // What one look found.
    struct Findings {
        bool present = false;     // The program is using the port right now.
        bool active = false;      // It has done so since the last look, or the link had work.
        bool served = false;      // This look received a packet.
        bool unfinished = false;  // The link holds work of ours, or gives no descriptor.
        bool owing = false;       // An acknowledgement is waiting for other traffic to carry it.
    };
    enum class Waking { otherwise, by_descriptor, by_time };

    // The program is present if it has used the port within this time. That is shorter while the
    // thread is listening, so that it does not flip between the two.
    Clock::duration shortest_absence() const {
        return std::chrono::microseconds(listening_looks_left_ > 0 ? 25 : 200);
    }

    // Takes a look's findings, and says whether to listen on the link's descriptor.
    bool listens_after(const Findings& found, Waking waking) {
        if (found.served && !found.present) {
            listening_looks_left_ = listening_looks;
            if (waking == Waking::by_descriptor) missed_events_ = 0;
            if (waking == Waking::by_time)
                missed_events_ = std::min(missed_events_ + 1, unreliable_after);
        } else if (found.present && !found.served && listening_looks_left_ > 0) {
            --listening_looks_left_;
        }
        return !found.present || listening_looks_left_ > 0;
    }

    // Whether to look again without sleeping. Requests often come a few in a row, as in a steal,
    // and waking for each would double its time. Spinning takes the program's CPU, so it is only
    // done for as many requests as the last such burst had.
    bool lingers_after(const Findings& found, Clock::time_point now) {
        using namespace std::chrono_literals;
        if (found.present) return false;
        if (found.served) {
            if (now - last_served_ > 150us) last_burst_ = std::exchange(burst_, 0);
            burst_ = std::min(burst_ + 1, longest_burst + 1);
            last_served_ = now;
        }
        return burst_ < last_burst_ && last_burst_ <= longest_burst && now - last_served_ < 75us;
    }

    Clock::duration nap_after(const Findings& found) {
        using namespace std::chrono_literals;
        const auto longer = [&](int factor, Clock::duration least, Clock::duration most) {
            return std::clamp(factor * nap_, least, most);
        };
        // Each tick interrupts the program, so they grow further apart while it stays.
        if (found.present) return nap_ = listening_looks_left_ > 0 ? 100us : longer(2, 500us, 2ms);
        if (found.active) nap_ = {};
        if (found.unfinished || missed_events_ == unreliable_after)
            return nap_ = longer(2, 20us, 1ms);
        return nap_ = longer(4, 100us, found.owing ? 10ms : 100ms);
    }

private:
    // Once it has served a packet, the thread listens until this many looks have not needed it.
    static constexpr int listening_looks = 16;
    // A packet that only a timeout revealed is a missed event. One may be chance. After this many
    // in a row the link's descriptor is not trusted, and naps stay short.
    static constexpr int unreliable_after = 2;
    static constexpr int longest_burst = 8;

    Clock::time_point last_served_;
    int burst_ = 0;
    int last_burst_ = 0;
    int listening_looks_left_ = 0;
    int missed_events_ = 0;
    Clock::duration nap_{};
};

}  // namespace isomer::spml::net
