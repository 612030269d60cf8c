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

// The request to flush goes down a tree of the hosts' leaders. With more hosts than this, it has
// levels.
constexpr std::size_t flush_fan_out = 32;

// Gives up after a moment, as some PE may be stopped.
class FlushWatch {
public:
    explicit FlushWatch(const Job& job) : boards_(job.self) {}

    void await(std::span<const int> pes, bool core::Status::*flag) {
        for (const int pe : pes) {
            while (Clock::now() < deadline_ && !(boards_.read(pe).*flag))
                std::this_thread::sleep_for(1ms);
        }
    }

private:
    using Clock = std::chrono::steady_clock;

    core::BoardReader boards_;
    Clock::time_point deadline_ = Clock::now() + 300ms;
};

// Runs once, on a host's leader. The job outlives it, as the PE that asked will never finalize.
void relay_flush(Job& job) {
    const std::span<const int> leaders = job.launcher.leaders();
    const std::size_t first =
        std::min(job.launcher.host_number(job.self.my_pe) * flush_fan_out + 1, leaders.size());
    const std::span<const int> below =
        leaders.subspan(first, std::min(flush_fan_out, leaders.size() - first));
    FlushWatch watch(job);
    for (const int pe : below) job.self.paths.transport->request_flush(pe);
    watch.await(job.launcher.host_pes(), &core::Status::flushed);
    watch.await(below, &core::Status::relayed);
    job.board.set_relayed();
}

}  // namespace

void depart(Job& job) {
    job.contexts.quiet_all();
    job.board.set_departed();
    core::BoardReader boards(job.self);
    const Watcher watcher(140ms, [&] { require_nobody_stranded(job, boards); });
    coll::Group(job.self, job.world().members(), {coll::departure_slot}).close();
}

void note_flush(Job& job) {
    static std::atomic<bool> noted = false;
    job.board.set_flushed();
    if (job.launcher.has_one_host() || job.launcher.host_pes()[0] != job.self.my_pe ||
        noted.exchange(true))
        return;
    // Connecting calls the launcher, which its own thread must not do.
    const LibraryThreadScope not_the_programs;
    std::thread([&job] {
        try {
            relay_flush(job);
        } catch (
            const std::exception&) {  // NOLINT(bugprone-empty-catch): the job is ending anyway.
        }
    }).detach();
}

void flush_other_pes(Job& job) {
    FlushWatch watch(job);
    job.launcher.request_flush();
    note_flush(job);
    if (job.launcher.has_one_host())
        return watch.await(job.launcher.host_pes(), &core::Status::flushed);
    if (job.launcher.host_pes()[0] != 0) job.self.paths.transport->request_flush(0);
    watch.await(job.launcher.leaders().first(1), &core::Status::relayed);
}

}  // namespace isomer::runtime
