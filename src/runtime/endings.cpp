#include "runtime/endings.hpp"

#include "base/error.hpp"
#include "runtime/watcher.hpp"

namespace isomer::runtime {
namespace {

using namespace std::chrono_literals;

constexpr coll::Slot departure_slot = {coll::predefined_slots.end - 1};

class DepartureWatch {
public:
    explicit DepartureWatch(Job& job)
        : job_(job), route_(job.self.paths, spml::ChannelUse::shared), earlier_(job.self.n_pes) {}

    void look() {
        bool all_stuck = true;
        std::optional<int> waiter;
        // Downwards first: whoever finds a lower departed PE leaves the rest of the scan to it.
        for (int step = 1; step < job_.self.n_pes; ++step) {
            const int me = job_.self.my_pe;
            const int pe = step <= me ? me - step : step;
            const core::Status status = core::Board::read(route_, pe);
            if (status.departed && pe < me) return;
            if (status.departed) continue;
            if (status.waiting > 0 && needs_me(pe, status.meeting)) report(pe, status);
            all_stuck &= core::stuck_throughout(earlier_[pe], status);
            earlier_[pe] = status;
            if (!waiter) waiter = pe;
        }
        if (waiter && all_stuck) report(*waiter, earlier_[*waiter]);
    }

private:
    bool needs_me(int pe, const core::Meeting& meeting) const {
        const Team* team = job_.teams.in_slot(meeting.slot);
        const coll::Group* group =
            team != nullptr ? &team->group : job_.active_sets.in_slot(meeting.slot);
        return group != nullptr && group->members().rank_of(pe) >= 0 &&
               group->members().as_triplet().value_or(core::Triplet{}) == meeting.members &&
               group->meeting().step < meeting.step;
    }

    [[noreturn]] static void report(int pe, const core::Status& status) {
        fail("exited without calling shmem_finalize, while PE {} waits in {} for {}", pe,
             status.routine.data(), status.what.data());
    }

    Job& job_;
    spml::Route route_;
    std::vector<core::Status> earlier_;
};

}  // namespace

void depart(Job& job) {
    job.contexts.quiet_all();
    job.board.set_departed();
    std::optional<DepartureWatch> watch;
    const Watcher watcher(200ms, [&] {
        if (!watch) watch.emplace(job);
        watch->look();
    });
    coll::Group everyone(job.self, job.world().members(), departure_slot);
    everyone.close();
}

void flush_other_pes(Job& job) {
    job.launcher.request_flush();
    const std::vector<int>& host_of = job.roster.host_of;
    for (int pe = 0; pe < job.self.n_pes; ++pe) {
        if (host_of[pe] == pe && host_of[job.self.my_pe] != pe)
            job.self.paths.transport->request_flush(pe);
    }
    spml::Route route(job.self.paths, spml::ChannelUse::shared);
    const auto deadline = std::chrono::steady_clock::now() + 300ms;
    for (int pe = 0; pe < job.self.n_pes; ++pe) {
        while (pe != job.self.my_pe && !core::Board::read(route, pe).flushed) {
            if (std::chrono::steady_clock::now() > deadline) return;
            std::this_thread::sleep_for(1ms);
        }
    }
}

}  // namespace isomer::runtime
