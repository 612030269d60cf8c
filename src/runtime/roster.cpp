#include "runtime/roster.hpp"

#include <isomer/types.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/slots.hpp"
#include "memheap/host_memory.hpp"
#include "runtime/messages/rings.hpp"

namespace isomer::runtime {
namespace {

// The settings that all PEs must have alike.
constexpr std::array shared_setting_names = {
    "SHMEM_SYMMETRIC_SIZE", "SHMEM_SHORTCUT", "SHMEM_SPML",    "SHMEM_ATOMICS",
    "SHMEM_CHECK",          "SHMEM_SHAKE",    "SHMEM_PROFILE", "SHMEM_RACES"};
struct SharedSettings {
    std::uint64_t symmetric_size;
    std::array<std::uint64_t, shared_setting_names.size() - 1> others;

    explicit SharedSettings(const Settings& settings = {})
        : symmetric_size(settings.symmetric_size.value_or(SIZE_MAX)),
          others{settings.shortcut,
                 settings.spml == Spml::ofi,
                 static_cast<std::uint8_t>(settings.atomics),
                 settings.check,
                 settings.shake.enabled,
                 !settings.profile.empty(),
                 settings.races} {}

    // Null if none differs.
    const char* first_difference(const SharedSettings& other) const {
        if (symmetric_size != other.symmetric_size) return shared_setting_names[0];
        const std::size_t index = std::ranges::mismatch(others, other.others).in1 - others.begin();
        return index < others.size() ? shared_setting_names.at(index + 1) : nullptr;
    }
};

using Cpus = std::bitset<512>;  // CPU numbers wrap round, which only blurs an estimate.

struct Card {
    std::uint64_t program;
    std::size_t statics_size;
    std::size_t heap_reserve;
    std::uint32_t seed;
    int host;
    int variables_shared;
    int concurrent_threads;
    SharedSettings settings{Settings{}};
    Cpus cpus;
    std::size_t machine;
};
static_assert(std::has_unique_object_representations_v<Card>,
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

Roster::Roster(const Settings& settings, bootstrap::Launcher& launcher, int thread_level) {
    const memheap::StaticData& statics = memheap::StaticData::instance();
    layout = {
        statics.size(),
        coll::SlotLayout(launcher.n_pes()).control_size() + Rings::memory_size(launcher.n_pes()),
        0};
    if (settings.races) layout.control_size += race_detector_memory;
    static const std::uint64_t program = memheap::executable_identity();
    const Card mine = {program,
                       statics.size(),
                       heap_reserve(settings, layout, launcher.host_pes().size()),
                       std::random_device()(),
                       launcher.host_pes()[0],
                       statics.shared() || launcher.host_pes().size() == 1 ? 1 : 0,
                       thread_level == SHMEM_THREAD_MULTIPLE ? 1 : 0,
                       SharedSettings(settings),
                       allowed_cpus(),
                       machine_id()};
    const std::vector<Card> cards = launcher.gather(mine);

    layout.heap_reserve = mine.heap_reserve;
    seed = cards[0].seed;
    for (const Card& card : cards) {
        if (const char* name = mine.settings.first_difference(card.settings)) {
            fail("{} differs between this PE and PE {}: every PE needs the same value", name,
                 host_of.size());
        }
        host_of.push_back(card.host);
        runs_my_program.push_back(card.program == program);
        layout.statics_size = std::max(layout.statics_size, card.statics_size);
        layout.heap_reserve = std::min(layout.heap_reserve, card.heap_reserve);
        variables_shared &= card.variables_shared != 0;
        concurrent_threads |= card.concurrent_threads != 0;
    }

    if (std::ranges::count(runs_my_program, false) > 0)
        program_names = launcher.exchange(executable_name());
    const std::size_t rivals = std::ranges::count_if(cards, [&](const Card& card) {
        return card.machine == mine.machine && (card.cpus & mine.cpus).any();
    });
    crowded = rivals > mine.cpus.count();
}

}  // namespace isomer::runtime
