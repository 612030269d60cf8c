// Measures this process's calls. One recorder lasts through every init and finalize.
#pragma once

#include <pthread.h>

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "core/call.hpp"
#include "inspect/observer.hpp"
#include "inspect/profile/event_store.hpp"

namespace isomer::inspect::profile {

class Recorder {
public:
    explicit Recorder(int n_pes);

    void set_enabled(bool enabled);

    // About the calling thread.
    void enter();
    void count_transfer(const Transfer& transfer);
    void count_bytes(std::size_t size);
    void leave(const core::Call& call);
    // Makes a call of the thread's waiting since its last one, if there was any.
    void count_wait_outside_calls(const char* routine);

    // Everything so far. No thread may be in a call.
    Record snapshot();

private:
    using SiteKey = std::pair<const void*, const char*>;  // The caller and the routine.

    struct SiteTotals {
        std::uint32_t site;
        Totals totals;
    };

    // A thread's own counts. A later thread carries them on once it has ended.
    struct Track {
        Recorder& recorder;
        std::uint32_t number;
        std::vector<Traffic> traffic;
        std::map<SiteKey, SiteTotals> sites = {};
        bool recording = false;
        Duration waited_before{};
        Event call = {};
        Event run = {};  // Of calls so far, which the next may join.
    };

    Track& my_track();
    void count_call(Track& track, const core::Call& call);
    void end_run(Track& track);

    static thread_local Track* my_track_;

    int n_pes_;
    int pes_per_row_;
    pthread_key_t thread_end_{};
    std::atomic<bool> enabled_ = false;
    EventStore events_;

    std::mutex mutex_;
    Record::Facts facts_;
    Duration enabled_since_{};
    std::deque<Track> tracks_;
    std::vector<Track*> idle_tracks_;
    std::map<SiteKey, std::uint32_t> site_numbers_;
};

}  // namespace isomer::inspect::profile
