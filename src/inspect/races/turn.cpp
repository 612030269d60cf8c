#include "inspect/races/turn.hpp"

#include <pthread.h>

#include <mutex>

namespace {
std::array<isomer_run, ISOMER_RUNS> no_runs;
}
__thread isomer_run* isomer_races_runs = no_runs.data();

namespace isomer::inspect::races {
namespace {

SpinLock turns;
[[gnu::tls_model("initial-exec")]] thread_local bool is_excluding = false;
[[gnu::tls_model("initial-exec")]] thread_local ThreadState* own_state = nullptr;

// Whoever joins a thread acquires its pthread_t.
void end_thread(void* state) {
    take_turn([](const Turn& turn) {
        turn.tracker.strands.release(turn.lane(), pthread_self());
        for (Lane* lane : turn.thread.lanes) --lane->users;
    });
    isomer_races_runs = no_runs.data();
    own_state = nullptr;
    const bool was_excluding = std::exchange(is_excluding, true);
    delete static_cast<ThreadState*>(state);
    is_excluding = was_excluding;
}

// A thread_local's destructor would run before the exit handlers that still call the library.
ThreadState& state_of_this_thread() {
    static const pthread_key_t key = [] {
        pthread_key_t made = 0;
        pthread_key_create(&made, end_thread);
        return made;
    }();
    if (own_state == nullptr) {
        own_state = new ThreadState;
        pthread_setspecific(key, own_state);
        isomer_races_runs = own_state->runs.data();
    }
    if (own_state->tracker_number != trackers_made) {
        *own_state = {};
        own_state->tracker_number = trackers_made;
    }
    return *own_state;
}

}  // namespace

Exclusion::Exclusion() {
    if (is_excluding || races::tracker.load(std::memory_order_relaxed) == nullptr) return;
    locked_ = is_excluding = true;
    turns.lock();
    tracker = races::tracker.load(std::memory_order_acquire);
}

Exclusion::~Exclusion() {
    if (!locked_) return;
    turns.unlock();
    is_excluding = false;
}

Turn::Turn(Tracker& its_tracker) : tracker(its_tracker), thread(state_of_this_thread()) {}

// Without the hooks nothing is known of how threads synchronize, so they all count as one.
void Turn::acquire_what_was_read() {
    if (thread.lanes.empty()) [[unlikely]] {
        thread.lanes.push_back(is_instrumented ? &tracker.strands.adopt()
                                               : &tracker.strands.first());
        if (tracker.strands.count() > 1) tracker.watch_everything();
    }
    if (thread.polled.block == 0) return;
    const Extent word = std::exchange(thread.polled, {});
    const std::optional<Word> symmetric = region_of(word.start).symmetric;
    if (!symmetric) return lane().learn(tracker.strands.clock_at(word.start));
    if (symmetric->pe == tracker.job.self.my_pe) return tracker.observe(lane(), word);
    tracker.collect(lane(), symmetric->pe, symmetric->location);
    tracker.issue(
        lane(), symmetric->pe,
        {lane().unpublished(), Note::What::observed, {}, {symmetric->location, word.block}});
}

void Turn::catch_up() {
    acquire_what_was_read();
    for (isomer_run* run : thread.growing) end_run(*run);
    thread.growing.clear();
}

Turn::~Turn() {
    if (std::exchange(thread.map_version, tracker.map_version) == tracker.map_version) return;
    for (isomer_run* run : thread.ignoring) {
        if (run->grows == 0) *run = {};
    }
    thread.ignoring.clear();
}

// The memory around `address` that is all of one sort: a segment here, a peer's copy of one that
// shmem_ptr has lent, the private memory that is watched, or a gap between those.
Turn::Region Turn::region_of(std::uintptr_t address) const {
    const core::Self& self = tracker.job.self;
    std::uintptr_t low = 0;
    std::uintptr_t high = UINTPTR_MAX;
    const auto meets = [&](check::Span span) {
        if (span.start > address) high = std::min(high, span.start);
        if (span.end() <= address) low = std::max(low, span.end());
        return span.holds(address);
    };
    const int first_pe = self.segments.has_lent_a_peer() ? 0 : self.my_pe;
    const int last_pe = self.segments.has_lent_a_peer() ? self.n_pes - 1 : self.my_pe;
    for (const auto& segment : self.segments.all()) {
        if (!segment->is_writable()) continue;
        for (int pe = first_pe; pe <= last_pe; ++pe) {
            const std::byte* base = pe == self.my_pe ? segment->start : segment->bases()[pe];
            const check::Span span = {reinterpret_cast<std::uintptr_t>(base), segment->reserve};
            if (base == nullptr || !meets(span)) continue;
            return {span, true,
                    Word{pe, spml::Location(segment->number, address - span.start).bits(), 0}};
        }
    }
    if (tracker.watched().size > 0 && meets(tracker.watched()))
        return {tracker.watched(), true, {}};
    return {{low, high - low}, false, {}};
}

void Turn::access(Kind kind, std::uintptr_t start, std::size_t size, std::uintptr_t pc) {
    const Site site = tracker.sites.of({nullptr, reinterpret_cast<const void*>(pc)}, kind);
    if (tracker.job.segments.has_lent_a_peer() || kind == Kind::flag_store) {
        if (const std::optional<Word> word = region_of(start).symmetric) {
            return tracker.issue(
                lane(), word->pe,
                {lane().unpublished(), Note::What::completed, site, {word->location, size}});
        }
    }
    tracker.touch(lane(), site, {start, size});
}

void Turn::end_run(isomer_run& run) {
    if (run.grows != 0 && run.pc != 0 && run.start != run.end)
        access(run.stores != 0 ? Kind::store : Kind::load, run.start, run.end - run.start, run.pc);
    run = {};
}

void Turn::begin_run(bool stores, std::uintptr_t start, std::size_t size, std::uintptr_t pc) {
    isomer_run& run = *isomer_run_at(thread.runs.data(), pc);
    const isomer_run before = run;
    end_run(run);
    const Region region = region_of(start);
    if (!region.matters) {
        run = {pc, region.span.start, region.span.end(), 0, 0};
        if (before.pc == 0 || before.grows != 0) thread.ignoring.push_back(&run);
    } else {
        run = {pc, start, start + size, 1, stores};
        if (before.grows == 0) thread.growing.push_back(&run);
    }
    // A store to a peer may be the flag that it waits for, so the peer must hear at once.
    if (stores && region.symmetric && region.symmetric->pe != tracker.job.self.my_pe) {
        access(Kind::store, start, size, pc);
        run.start = run.end;
    }
    if (thread.growing.size() + thread.ignoring.size() > 4 * thread.runs.size()) [[unlikely]] {
        catch_up();
        thread.map_version = 0;
    }
}

// The hook comes before the load, so what the load saw is acquired in the next turn. No run is left
// growing, so any access that matters takes one.
void Turn::use_flag(bool stores, std::uintptr_t start, std::size_t size, std::uintptr_t pc) {
    const std::optional<Word> symmetric = region_of(start).symmetric;
    if (!symmetric && !tracker.is_threaded()) return begin_run(stores, start, size, pc);
    catch_up();
    if (stores) {
        access(Kind::flag_store, start, size, pc);
        if (symmetric) tracker.leave(lane(), symmetric->pe, symmetric->location);
        return tracker.strands.release(lane(), start);
    }
    if (!symmetric) access(Kind::load, start, size, pc);
    thread.polled = {start, size};
}

void Turn::on_event(isomer_race_event event, std::uintptr_t subject, std::size_t size,
                    std::uintptr_t pc) {
    Strands& strands = tracker.strands;
    if (event == ISOMER_ENLIST && thread.lanes.empty())
        return thread.lanes.push_back(&strands.begin(strands.clock_at(subject)));
    acquire_what_was_read();
    if (event >= ISOMER_NEW_MEMORY) catch_up();
    switch (event) {
        case ISOMER_INSTRUMENTED: break;
        case ISOMER_LOAD:
        case ISOMER_STORE: begin_run(event == ISOMER_STORE, subject, size, pc); break;
        case ISOMER_LOAD_RANGE: access(Kind::load, subject, size, pc); break;
        case ISOMER_STORE_RANGE: access(Kind::store, subject, size, pc); break;
        case ISOMER_FLAG_LOAD:
        case ISOMER_FLAG_STORE: use_flag(event == ISOMER_FLAG_STORE, subject, size, pc); break;
        case ISOMER_NEW_MEMORY:
            if (tracker.watched().size > 0) tracker.ledger.forget(subject, size);
            break;
        case ISOMER_SPAWN: tracker.watch_everything(); [[fallthrough]];
        case ISOMER_RELEASE: strands.release(lane(), subject); break;
        case ISOMER_ENLIST:
        case ISOMER_ACQUIRE: lane().learn(strands.clock_at(subject)); break;
        case ISOMER_BEGIN: thread.lanes.push_back(&strands.begin(strands.clock_at(subject))); break;
        case ISOMER_END:
            // It may have begun before shmem_init.
            if (thread.lanes.size() == 1) break;
            --lane().users;
            thread.lanes.pop_back();
    }
}

}  // namespace isomer::inspect::races

void isomer_races_event(isomer_race_event event, uintptr_t subject, uintptr_t size, uintptr_t pc) {
    using namespace isomer::inspect::races;
    if (event == ISOMER_INSTRUMENTED) is_instrumented = true;
    const Exclusion exclusion;
    if (exclusion.tracker == nullptr) return;
    try {
        Turn(*exclusion.tracker).on_event(event, subject, size, pc);
    } catch (const std::exception& error) {
        isomer::bootstrap::abort_job(error.what());
    }
}
