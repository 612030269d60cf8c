#include "runtime/job.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/backoff.hpp"
#include "base/error.hpp"
#include "memheap/placement.hpp"

namespace isomer::runtime {
namespace {

template <class Predicate>
std::vector<int> pes_where(int n_pes, Predicate wanted) {
    std::vector<int> pes;
    for (int pe = 0; pe < n_pes; ++pe) {
        if (wanted(pe)) pes.push_back(pe);
    }
    return pes;
}

// The gap after a block is at most as large as the block.
Settings with_room_for_guards(Settings settings) {
    if (settings.check && settings.symmetric_size) {
        *settings.symmetric_size += std::min(*settings.symmetric_size, 1024 * MiB);
    }
    return settings;
}

void announce(const Job& job) {
    if (job.self.my_pe == 0) {
        for (const std::string& warning : misspelt_settings(environ)) {
            fmt::print(stderr, "isomer: {}\n", warning);
        }
        if (job.settings.version || job.settings.info) {
            fmt::print("{} {}, OpenSHMEM {}.{}\n{}", SHMEM_VENDOR_STRING, ISOMER_VERSION,
                       SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION,
                       job.settings.info ? describe_settings() : "");
            std::fflush(stdout);
        }
    }
    if (!job.settings.debug) return;
    for (const std::string& line : job.wiring.explain()) {
        fmt::print(stderr, "isomer: PE {}: {}\n", job.self.my_pe, line);
    }
}

}  // namespace

Job::Job(Settings job_settings, bootstrap::Launcher& job_launcher, int thread_level)
    : settings(with_room_for_guards(std::move(job_settings))),
      launcher(job_launcher),
      roster(settings, launcher, thread_level),
      segments(memheap::StaticData::instance(), roster.layout, launcher.my_pe(), launcher.n_pes()),
      wiring(settings, launcher, roster, segments),
      board(segments, wiring.paths().transport),
      self{launcher.my_pe(), launcher.n_pes(), segments, wiring.paths(), board},
      teams(self, slots,
            pes_where(self.n_pes, [&](int pe) { return segments.heap().bases()[pe] != nullptr; }),
            pes_where(self.n_pes, [&](int pe) { return roster.host_of[pe] == pe; })),
      active_sets(slots, world(), roster.concurrent_threads),
      heap(segments.heap(), world(), settings.symmetric_size, launcher.host_pes().size()),
      contexts(self, teams.world()),
      lock_route(self.paths, spml::ChannelUse::urgent) {
    using Company = Backoff::Company;
    Backoff::set_company(roster.crowded              ? Company::crowd
                         : roster.concurrent_threads ? Company::threads
                                                     : Company::none);
    memheap::prefer_local_node(segments);
    announce(*this);
    // Also joins the hosts, so that the link timeout watches a connection to each.
    world().sync();
}

void Job::disconnect() {
    lock_route.complete();
    launcher.set_finalized(true);
    // Either way no PE is still reading another's memory when that is released.
    if (self.paths.transport != nullptr) {
        self.paths.transport->shut_down();
    } else {
        launcher.barrier();
    }
}

}  // namespace isomer::runtime
