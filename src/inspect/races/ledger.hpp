// Judges every access to this PE's memory, whichever PE made it. It must hear of two accesses in
// the order that the program gives them, if it gives them one.
#pragma once

#include <functional>

#include "inspect/races/shadow.hpp"
#include "inspect/races/streams.hpp"

namespace isomer::inspect::races {

// What a strand tells the owner of some memory.
struct Note {
    enum class What : std::uint8_t {
        completed,  // An access that is over when its call returns.
        pending,    // One that is not.
        fence,
        quiet,
        observed,  // The strand has seen what was written to the extent.
    };
    Moment moment;
    What what;
    Site site = {};
    Extent extent = {};
    std::uint32_t channel = 0;  // See Streams. 0 for none.
    std::uint64_t tag = 0;
};

struct Race {
    std::uintptr_t address;
    Entry earlier;
    Entry later;
    Epoch known;  // How much of the earlier one's strand the later one comes after.
    std::uint32_t earlier_channel;
    bool fence_would_do;
};

class Ledger {
public:
    Ledger(int n_pes, std::function<void(const Race&)> report)
        : n_pes_(n_pes), report_(std::move(report)), streams_(n_pes) {}

    // A strand's clock as of its latest note.
    Clock& clock_of(std::size_t strand) {
        clocks_.resize(std::max(clocks_.size(), strand + 1));
        return clocks_[strand];
    }
    void take(const Note& note, const Clock& clock);

    // At `moment`, a strand has seen what was written there. Returns whether that taught `clock`,
    // which may be null, anything. If `itself` is false, only what came before the writes arrives.
    bool observe(const Extent& extent, Moment moment, Clock* clock, bool itself = true);
    void forget(std::uintptr_t start, std::size_t size) { shadow_.forget(start, size); }

private:
    void enter(const Patch& patch, Entry access, const Clock& clock, std::uintptr_t start);
    bool precedes(const Entry& earlier, const Entry& later, const Clock& clock) const;
    bool fence_would_order(const Entry& earlier, const Entry& later) const;

    std::size_t n_pes_;
    std::function<void(const Race&)> report_;
    Shadow shadow_;
    Streams streams_;
    std::vector<Clock> clocks_;
};

}  // namespace isomer::inspect::races
