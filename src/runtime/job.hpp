// Everything that exists between the first init and the last finalize.
#pragma once

#include "runtime/active_sets.hpp"
#include "runtime/contexts.hpp"
#include "runtime/heap.hpp"
#include "runtime/spaces.hpp"
#include "runtime/teams.hpp"
#include "runtime/wiring.hpp"

namespace isomer::runtime {

struct Job {
    // Collective.
    Job(Settings job_settings, bootstrap::Launcher& job_launcher, int thread_level,
        spml::net::LinkOpener open_link = &spml::net::open_link);

    // Collective. A nested init on any PE may let threads call at once, which all must know.
    void init_again(int thread_level);

    coll::Group& world() const { return teams.world().group; }

    void barrier_all() {
        contexts.default_context().route().complete();
        world().sync();
    }
    // Does `work` while it waits, so no other PE may depend on that being done.
    void barrier_all_during(FunctionRef<void()> work) {
        contexts.default_context().route().complete();
        world().sync_during(work, false);
    }

    // Collective, after a barrier or a departure. Nothing may be used afterwards.
    void disconnect();

    Settings settings;
    bootstrap::Launcher& launcher;
    Roster roster;
    memheap::SegmentTable segments;
    Wiring wiring;
    core::Board board;
    core::Self self;
    coll::SlotPool slots;
    Teams teams;
    ActiveSets active_sets;
    Heap heap;
    Spaces spaces;
    Contexts contexts;
    spml::Route lock_route;

private:
    void adapt_to_threads();
};

}  // namespace isomer::runtime
