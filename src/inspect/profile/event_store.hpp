// A PE's share of the trace. Half of it holds the first events, and half the longest of the rest,
// so that a long run still shows how it starts and where it stalls.
#pragma once

#include <algorithm>
#include <mutex>

#include "base/spin_lock.hpp"
#include "inspect/profile/record.hpp"

namespace isomer::inspect::profile {

class EventStore {
public:
    explicit EventStore(std::size_t capacity) : half_(std::max<std::size_t>(capacity / 2, 1)) {}

    void add(const Event& event) {
        const std::lock_guard lock(lock_);
        if (first_.size() < half_) return first_.push_back(event);
        if (longest_.size() == half_) {
            if (event.length() <= longest_.front().length()) return drop(event);
            std::ranges::pop_heap(longest_, std::greater(), &Event::length);
            drop(longest_.back());
            longest_.pop_back();
        }
        longest_.push_back(event);
        std::ranges::push_heap(longest_, std::greater(), &Event::length);
    }

    // Calls that have no event.
    void skip(std::uint64_t calls, Duration begin) {
        const std::lock_guard lock(lock_);
        dropped_calls_ += calls;
        first_drop_ = std::min(first_drop_, begin);
    }

    void copy_to(Record& record) {
        const std::lock_guard lock(lock_);
        record.events = first_;
        record.events.insert(record.events.end(), longest_.begin(), longest_.end());
        std::ranges::sort(record.events, {}, &Event::begin);
        record.facts.dropped_calls = dropped_calls_;
        record.facts.first_drop = first_drop_;
    }

private:
    void drop(const Event& event) {
        dropped_calls_ += event.totals.calls;
        first_drop_ = std::min(first_drop_, event.begin);
    }

    std::size_t half_;
    SpinLock lock_;
    std::vector<Event> first_;
    std::vector<Event> longest_;  // A heap, with the shortest in front.
    std::uint64_t dropped_calls_ = 0;
    Duration first_drop_ = Duration::max();
};

}  // namespace isomer::inspect::profile
