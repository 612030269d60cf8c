// Active-set collectives run on hidden teams, so they share the teams' algorithms and speed. The
// pSync array is used only to agree on a slot, the first time that a set is seen.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "coll/group.hpp"

namespace isomer::runtime {

class ActiveSets {
public:
    ActiveSets(coll::SlotPool& slots, coll::Group& world) : slots_(slots), world_(world) {}

    // From now on, calls on one set may overlap, and are told apart by their pSync.
    void allow_concurrent_calls() { by_psync_ = true; }

    // Collective over `members`, which include this PE.
    template <class Collective>
    void run(core::Triplet members, spml::Location psync, Collective collective) {
        if (coll::Group* group = find(members, psync)) return collective(*group);
        run_on_new_group(members, psync, collective);
    }

    const coll::Group* in_slot(int slot) const;

private:
    struct Kept {
        core::Triplet members;
        spml::Location psync;
        std::unique_ptr<coll::Group> group;
    };

    coll::Group* find(core::Triplet members, spml::Location psync) const {
        if (members.size == world_.size() && !by_psync_) return &world_;
        for (const Kept& kept :
             std::span(kept_.data(), kept_count_.load(std::memory_order_acquire))) {
            if (kept.members == members && (!by_psync_ || kept.psync == psync))
                return kept.group.get();
        }
        return nullptr;
    }
    void run_on_new_group(core::Triplet members, spml::Location psync,
                          FunctionRef<void(coll::Group&)> collective);

    coll::SlotPool& slots_;
    coll::Group& world_;
    bool by_psync_ = false;
    std::mutex adding_;
    std::array<Kept, coll::kept_set_slots.end - coll::kept_set_slots.first> kept_{};
    std::atomic<std::size_t> kept_count_ = 0;
};

}  // namespace isomer::runtime
