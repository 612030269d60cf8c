#include "inspect/profile/recorder.hpp"

#include <unistd.h>

#include <climits>

#include "base/error.hpp"
#include "core/wait.hpp"
#include "inspect/source_location.hpp"

namespace isomer::inspect::profile {
namespace {

using namespace std::chrono_literals;

// A loop of brief calls makes one event, while a call that stalls keeps its own.
constexpr Duration longest_gap_in_run = 2us;
constexpr Duration longest_call_in_run = 10us;

Duration now() { return std::chrono::steady_clock::now().time_since_epoch(); }

bool continues(const Event& run, const Event& call) {
    return run.totals.calls > 0 && run.site == call.site &&
           call.begin - run.end <= longest_gap_in_run && call.length() <= longest_call_in_run &&
           (run.totals.calls > 1 || run.length() <= longest_call_in_run);
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

// A path's end and a function's beginning say the most.
Site named_site(const char* routine, const void* caller) {
    if (caller == nullptr) return {routine, "", "", {}};
    const SourceLocation location = locate_call(caller);
    Site site = {routine, location.place(), location.function, {}};
    if (site.place.size() > longest_name) {
        site.place = fmt::format("...{}", site.place.substr(site.place.size() - longest_name));
    }
    if (site.function.size() > longest_name) {
        site.function = fmt::format("{}...", site.function.substr(0, longest_name));
    }
    return site;
}

}  // namespace

thread_local Recorder::Track* Recorder::my_track_ = nullptr;

Recorder::Recorder(int n_pes)
    : n_pes_(n_pes),
      pes_per_row_(pes_per_row(n_pes)),
      events_(std::min(most_events_in_pe, most_events_in_job / n_pes)) {
    facts_.origin = now();
    // Unlike a thread_local's destructor, this does not run before the program's exit handlers.
    errno = pthread_key_create(&thread_end_, [](void* ended) {
        auto* track = static_cast<Track*>(ended);
        const std::lock_guard lock(track->recorder.mutex_);
        track->recorder.idle_tracks_.push_back(track);
        my_track_ = nullptr;
    });
    if (errno != 0) fail_with_errno("cannot start profiling");
    my_track();
}

void Recorder::set_enabled(bool enabled) {
    const std::lock_guard lock(mutex_);
    if (enabled_.exchange(enabled) == enabled) return;
    if (enabled) enabled_since_ = now();
    if (!enabled) facts_.profiled += now() - enabled_since_;
}

void Recorder::enter() {
    Track& track = my_track();
    track.recording = enabled_.load(std::memory_order_relaxed);
    if (!track.recording) return;
    track.waited_before = core::Waiter::time_waited;
    track.call = {};
    track.call.begin = now();
}

void Recorder::count_transfer(const Transfer& transfer) {
    Track& track = my_track();
    if (!track.recording) return;
    Traffic& traffic = track.traffic[transfer.pe / pes_per_row_];
    ++traffic.operations;
    switch (transfer.kind) {
        case Transfer::Kind::put: traffic.put_bytes += transfer.size(); break;
        case Transfer::Kind::get: traffic.get_bytes += transfer.size(); break;
        case Transfer::Kind::atomic: traffic.atomic_bytes += transfer.size(); break;
    }
    track.call.totals.bytes += transfer.size();
    track.call.pe = transfer.pe;
}

void Recorder::count_bytes(std::size_t size) { my_track().call.totals.bytes += size; }

void Recorder::leave(const core::Call& call) {
    Track& track = my_track();
    if (std::exchange(track.recording, false)) {
        track.call.end = now();
        count_call(track, call);
    }
    track.waited_before = core::Waiter::time_waited;
}

void Recorder::count_wait_outside_calls(const char* routine) {
    Track& track = my_track();
    const Duration waited = core::Waiter::time_waited - track.waited_before;
    if (!enabled_ || waited <= 0s) return;
    track.call = {};
    track.call.end = now();
    track.call.begin = std::max(track.call.end - waited, track.run.end);
    count_call(track, {routine, nullptr});
}

Record Recorder::snapshot() {
    const std::lock_guard lock(mutex_);
    Record record;
    record.facts = facts_;
    record.facts.threads = tracks_.size();
    record.host = host_name();
    record.sites.resize(site_numbers_.size());
    for (const auto& [key, number] : site_numbers_) {
        record.sites[number] = named_site(key.second, key.first);
    }
    record.traffic.resize(heat_map_rows(n_pes_));
    for (Track& track : tracks_) {
        end_run(track);
        for (const auto& [key, own] : track.sites) record.sites[own.site].totals += own.totals;
        for (std::size_t i = 0; i < track.traffic.size(); ++i) {
            record.traffic[i] += track.traffic[i];
        }
    }
    events_.copy_to(record);
    return record;
}

Recorder::Track& Recorder::my_track() {
    if (my_track_ != nullptr) return *my_track_;
    const std::lock_guard lock(mutex_);
    if (idle_tracks_.empty()) {
        tracks_.push_back({*this, static_cast<std::uint32_t>(tracks_.size()),
                           std::vector<Traffic>(heat_map_rows(n_pes_))});
        idle_tracks_.push_back(&tracks_.back());
    }
    my_track_ = idle_tracks_.back();
    idle_tracks_.pop_back();
    my_track_->waited_before = core::Waiter::time_waited;
    pthread_setspecific(thread_end_, my_track_);
    return *my_track_;
}

void Recorder::count_call(Track& track, const core::Call& call) {
    const auto [entry, is_new] = track.sites.try_emplace({call.caller, call.routine});
    SiteTotals& site = entry->second;
    if (is_new) {
        const std::lock_guard lock(mutex_);
        site.site = site_numbers_.try_emplace(entry->first, site_numbers_.size()).first->second;
    }

    Event& event = track.call;
    event.site = site.site;
    event.thread = track.number;
    event.totals.calls = 1;
    event.totals.time = event.length();
    event.totals.waited = std::min(core::Waiter::time_waited - track.waited_before, event.length());
    site.totals += event.totals;

    if (continues(track.run, event)) {
        track.run.end = event.end;
        track.run.totals += event.totals;
        if (track.run.pe != event.pe) track.run.pe = Event::several_pes;
    } else {
        end_run(track);
        track.run = event;
    }
}

void Recorder::end_run(Track& track) {
    if (track.run.totals.calls > 0) events_.add(track.run);
    track.run.totals = {};
}

}  // namespace isomer::inspect::profile
