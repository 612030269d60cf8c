// One thread's calls from one place. All are counted. While they come thick and fast, reading the
// clock would cost more than they do, so one in some hundreds is timed and stands for the rest.
#pragma once

#include <map>

#include "core/call.hpp"
#include "inspect/profile/record.hpp"
#include "inspect/source_location.hpp"

namespace isomer::inspect::profile {

class Tally {
public:
    bool is_for(const core::Call& other) const {
        return call.caller == other.caller && call.routine == other.routine;
    }
    // Counts a call, unless it has to be timed.
    bool pass() {
        if (untimed_left_ == 0) return false;
        --untimed_left_;
        return true;
    }
    // Counts a timed call of this thread. Returns the calls that have passed since the last one.
    Totals count(const Event& timed);

    std::uint64_t untimed() const { return untimed_granted_ - untimed_left_; }
    Duration last_timed() const { return last_end_; }
    Totals totals() const;
    // Names the place and the commonest ways to it.
    Site site() const;
    void add_trails_to(Tally& other) const;

    core::Call call = {};
    Totals settled;
    std::uint32_t number = 0;  // Of the site, in this process.

private:
    void note_trail();

    std::uint32_t untimed_left_ = 0;
    std::uint32_t untimed_granted_ = 0;
    Duration typical_{};
    Duration last_end_{};
    std::uint64_t bytes_at_last_ = 0;
    std::uint64_t calls_with_trails_ = 0;
    std::map<Trail, std::uint64_t> trails_;  // With about how many calls came that way.
};

}  // namespace isomer::inspect::profile
