#include "runtime/endings.hpp"

#include "base/error.hpp"
#include "runtime/watcher.hpp"

namespace isomer::runtime {
namespace {

using namespace std::chrono_literals;

bool needs_me(const Job& job, int pe, const core::Meeting& meeting) {
    const Team* team = job.teams.in_slot(meeting.slot);
    const coll::Group* group =
        team != nullptr ? &team->group : job.active_sets.in_slot(meeting.slot);
    return group != nullptr && group->members().rank_of(pe) >= 0 &&
           group->members().as_triplet().value_or(core::Triplet{}) == meeting.members &&
           group->meeting().step < meeting.step;
}

void require_nobody_stranded(const Job& job, core::BoardReader& boards) {
    const auto report = [](int pe, const core::Status& status) {
        fail("exited without calling shmem_finalize, while PE {} waits in {} for {}", pe,
             status.routine.data(), status.what.data());
    };
    std::vector<int> staying;
    // Downwards first: whoever finds a lower departed PE leaves the rest of the scan to it.
    for (int step = 1, me = job.self.my_pe; step < job.self.n_pes; ++step) {
        const int pe = step <= me ? me - step : step;
        const core::Status status = boards.read(pe);
        if (status.departed && pe < me) return;
        if (status.departed) continue;
        if (status.waiting > 0 && needs_me(job, pe, status.meeting)) report(pe, status);
        staying.push_back(pe);
    }
    if (!staying.empty() && boards.rounds_stuck(staying) > 2)
        report(staying[0], boards.read(staying[0]));
}

}  // namespace

void depart(Job& job) {
    job.contexts.quiet_all();
    job.board.set_departed();
    core::BoardReader boards(job.self);
    const Watcher watcher(140ms, [&] { require_nobody_stranded(job, boards); });
    coll::Group(job.self, job.world().members(), {coll::departure_slot}).close();
}

void note_flush(Job& job) { job.board.set_flushed(); }

void flush_other_pes(Job& job) {
    job.launcher.request_flush();
    const std::vector<int>& host_of = job.roster.host_of;
    for (int pe = 0; pe < job.self.n_pes; ++pe) {
        if (host_of[pe] == pe && host_of[job.self.my_pe] != pe)
            job.self.paths.transport->request_flush(pe);
    }
    core::BoardReader boards(job.self);
    const auto deadline = std::chrono::steady_clock::now() + 300ms;
    for (int pe = 0; pe < job.self.n_pes; ++pe) {
        while (pe != job.self.my_pe && !boards.read(pe).flushed) {
            if (std::chrono::steady_clock::now() > deadline) return;
            std::this_thread::sleep_for(1ms);
        }
    }
}

}  // namespace isomer::runtime
