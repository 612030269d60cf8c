#include "runtime/roster.hpp"

#include <isomer/types.h>
#include <sched.h>

#include <algorithm>
#include <bitset>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/slots.hpp"
#include "core/wait.hpp"
#include "memheap/host_memory.hpp"
#include "runtime/messages/ring_layout.hpp"
#include "spml/net/plugin.hpp"

namespace isomer::runtime {
namespace {

// The settings that all PEs must have alike, and their values in the same order.
constexpr std::array shared_setting_names = {
    "SHMEM_SYMMETRIC_SIZE", "SHMEM_SHORTCUT", "SHMEM_SPML",  "SHMEM_ATOMICS",     "SHMEM_CHECK",
    "SHMEM_SHAKE",          "SHMEM_PROFILE",  "SHMEM_RACES", "SHMEM_GATHER_ABOVE"};
using SharedSettings = std::array<std::uint64_t, shared_setting_names.size()>;

SharedSettings shared_settings(const Settings& settings) {
    return {settings.symmetric_size.value_or(SIZE_MAX),
            settings.shortcut,
            settings.spml == Spml::ofi,
            settings.atomics == AtomicsMode::device,
            settings.check,
            settings.shake.enabled,
            !settings.profile.empty(),
            settings.races,
            settings.gather_above};
}

using Cpus = std::bitset<512>;  // CPU numbers wrap round, which only blurs an estimate.

// What one PE tells the others as it starts, or the sum of that over a host or the job.
struct Summary {
    std::uint64_t program;
    std::size_t statics_size;
    std::size_t heap_reserve;
    std::uint32_t seed;
    int pes;
    int link;
    int programs_differ;
    int variables_shared;
    int concurrent_threads;
    SharedSettings settings;
    Cpus cpus;
    std::size_t machine;
    std::uint64_t secret;

    // The other fields keep the first PE's values.
    void add(const Summary& other) {
        statics_size = std::max(statics_size, other.statics_size);
        heap_reserve = std::min(heap_reserve, other.heap_reserve);
        pes += other.pes;
        link = std::min(link, other.link);
        programs_differ |= other.programs_differ | (other.program != program ? 1 : 0);
        variables_shared &= other.variables_shared;
        concurrent_threads |= other.concurrent_threads;
        cpus |= other.cpus;
    }
};
static_assert(std::has_unique_object_representations_v<Summary>,
              "valgrind reports padding that is sent");

Cpus allowed_cpus() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return Cpus().set();
    Cpus cpus;
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) cpus.set(cpu % cpus.size());
    }
    return cpus;
}

// Containers and namespaces make several hosts of one machine, which still share its CPUs.
std::size_t machine_id() {
    std::string boot_id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
    return std::hash<std::string>()(boot_id);
}

std::uint64_t random_secret() {
    std::random_device random;
    return std::uint64_t{random()} << 32 | random();
}

// A host's PEs are taken to be spread evenly over its CPUs.
double pes_per_cpu(const Summary& mine, std::span<const Summary> hosts) {
    double rivals = 0;
    for (const Summary& host : hosts) {
        if (host.machine != mine.machine) continue;
        rivals += static_cast<double>(host.pes * (host.cpus & mine.cpus).count()) /
                  static_cast<double>(host.cpus.count());
    }
    return rivals / static_cast<double>(mine.cpus.count());
}

std::string executable_name() {
    std::error_code unreadable;
    const std::string path = std::filesystem::read_symlink("/proc/self/exe", unreadable);
    return quote(unreadable ? program_invocation_name : path);
}

std::size_t heap_reserve(const Settings& settings, memheap::Layout layout, std::size_t host_pes) {
    layout.heap_reserve = settings.symmetric_size.value_or(memheap::installed_memory());
    const std::size_t reserve = memheap::largest_heap_reserve(layout, host_pes);
    if (reserve < settings.symmetric_size.value_or(0)) {
        fail(
            "SHMEM_SYMMETRIC_SIZE asks for {}, but with {} PEs on this host there is address space "
            "for about {} each",
            format_size(layout.heap_reserve), host_pes, format_size(reserve));
    }
    return reserve;
}

}  // namespace

Roster::Roster(const Settings& settings, bootstrap::Launcher& launcher, int thread_level)
    : control(coll::SlotLayout(launcher.n_pes()).size(), RingLayout(launcher.n_pes()).size(),
              settings.races) {
    const memheap::StaticData& statics = memheap::StaticData::instance();
    layout = {statics.size(), control.size, 0};
    static const std::uint64_t program = memheap::executable_identity();
    const Summary mine = {program,
                          statics.size(),
                          heap_reserve(settings, layout, launcher.host_pes().size()),
                          std::random_device()(),
                          1,
                          launcher.has_one_host()
                              ? 0
                              : static_cast<int>(spml::net::preferred_link(settings, launcher)),
                          0,
                          statics.shared() || launcher.host_pes().size() == 1 ? 1 : 0,
                          thread_level == SHMEM_THREAD_MULTIPLE ? 1 : 0,
                          shared_settings(settings),
                          allowed_cpus(),
                          machine_id(),
                          random_secret()};
    const std::vector<Summary> hosts = launcher.survey(mine, std::mem_fn(&Summary::add));
    Summary job = hosts[0];
    for (const Summary& host : std::span(hosts).subspan(1)) job.add(host);
    for (std::size_t i = 0; i < shared_setting_names.size(); ++i) {
        if (mine.settings[i] == job.settings[i]) continue;
        fail("{} differs between this PE and PE 0: every PE needs the same value",
             shared_setting_names[i]);
    }

    layout.statics_size = job.statics_size;
    layout.heap_reserve = job.heap_reserve;
    host_of = launcher.leader_of_each_pe();
    if (hosts.size() > 1) link = static_cast<Spml>(job.link);
    variables_shared = job.variables_shared != 0;
    concurrent_threads = job.concurrent_threads != 0;
    crowded = pes_per_cpu(mine, hosts) > 1;
    core::set_crowding(pes_per_cpu(mine, hosts));
    seed = job.seed;
    secret = job.secret;

    runs_my_program.assign(launcher.n_pes(), true);
    if (job.programs_differ == 0) return;
    const std::vector<std::uint64_t> programs = launcher.gather(program);
    for (int pe = 0; pe < launcher.n_pes(); ++pe) runs_my_program[pe] = programs[pe] == program;
    program_names = launcher.exchange(executable_name(), bootstrap::Launcher::Audience::job);
}

}  // namespace isomer::runtime
