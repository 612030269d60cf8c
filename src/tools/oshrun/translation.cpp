#include "tools/oshrun/translation.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "tools/oshrun/allocation.hpp"

namespace isomer::oshrun {
namespace {

using Dialect = Launcher::Dialect;

// In the order of BindTo. No launcher has our even share, and Open MPI's default of one core would
// starve a PE's threads.
constexpr std::array open_mpi_bindings = {"none", "hwthread", "core", "numa", "package", "none"};
constexpr std::array slurm_bindings = {"", "threads", "cores", "ldoms", "sockets", "none"};

// Launchers find a bare name in the current folder, which env and sh do not.
Words with_findable_program(Words command) {
    if (find_programs(command[0]).empty() && is_executable(command[0])) command[0].insert(0, "./");
    return command;
}

// Has a shell remove a mark that hides each word from the launcher.
Words shielded(const Words& command) {
    Words words = {"/bin/sh", "-c", R"(for a do shift; set -- "$@" "${a#+}"; done; exec "$@";)",
                   "sh"};
    for (const std::string& word : with_findable_program(command)) words.push_back("+" + word);
    return words;
}

// Open MPI and PRRTE read these words even among the program's arguments.
bool open_mpi_would_take(const std::string& word) {
    return word.empty() || word == ":" || (word.starts_with('-') && word.ends_with("mca"));
}

Words for_open_mpi(const Options& options, const JobEnvironment& environment, Dialect dialect,
                   const std::vector<Host>& placed) {
    const bool prrte = dialect == Dialect::prrte;
    Words words;
    if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
    if (!placed.empty()) {
        Words hosts;
        for (const Host& host : placed)
            hosts.push_back(fmt::format("{}:{}", host.name, host.slots));
        append(words, {"--host", join(hosts, ',')});
    }
    // Our placement gives every PE a slot. Allowed more, PRRTE would deal past a host's last one.
    const std::string mapping = options.map_by == MapBy::node ? "node" : "slot";
    append(words, {"--map-by", placed.empty() ? mapping + ":OVERSUBSCRIBE" : mapping});
    std::string binding = open_mpi_bindings.at(static_cast<std::size_t>(options.bind_to));
    if (!prrte && options.bind_to == BindTo::package) binding = "socket";
    append(words, {"--bind-to", binding == "none" ? binding : binding + ":overload-allowed"});
    if (options.report_bindings) {
        append(words, prrte ? Words{"--display", "bind"} : Words{"--report-bindings"});
    }
    if (options.tag_output) append(words, prrte ? Words{"--output", "tag"} : Words{"--tag-output"});
    for (const std::string& name : environment.exported) append(words, {"-x", name});
    for (const std::string& entry : to_entries(environment.assigned)) append(words, {"-x", entry});
    // PRRTE would leave its own libraries first on the other hosts only, and PEs there would load
    // another UCX or libfabric than those here.
    if (prrte && !environment.merged().contains("LD_LIBRARY_PATH"))
        append(words, {"-x", "LD_LIBRARY_PATH="});
    append(words, options.launcher_arguments);
    const bool at_risk = std::ranges::any_of(options.command, open_mpi_would_take);
    append(words, at_risk ? shielded(options.command) : options.command);
    return words;
}

// srun would take the number of hosts from the allocation, and refuse more PEs than CPUs.
Words slurm_placement(const Options& options, const std::vector<Host>& placed) {
    const Allocation allocation = slurm_allocation().value_or(Allocation{});
    Words words;
    bool crowded = false;
    if (placed.empty()) {
        if (options.pes && *options.pes < allocation.hosts) {
            words.push_back(fmt::format("--nodes={}", *options.pes));
        }
        if (options.map_by == MapBy::node) words.emplace_back("--distribution=cyclic");
        crowded = options.pes > allocation.cpus;
    } else {
        words = {fmt::format("--nodes={}", placed.size()), "--distribution=arbitrary",
                 "--nodelist=" + join(host_of_each_pe(placed, options.map_by), ',')};
        crowded = std::ranges::max(placed, {}, &Host::slots).slots > allocation.fewest_cpus;
    }
    if (crowded && allocation.cpus > 0) words.emplace_back("--overcommit");
    return words;
}

Words for_slurm(const Options& options, const JobEnvironment& environment,
                const std::vector<Host>& placed) {
    Words words = {"--mpi=pmix", "--kill-on-bad-exit=1", "--export=ALL", "--input=0"};
    append(words, slurm_placement(options, placed));
    Words binding;
    if (options.report_bindings) binding.emplace_back("verbose");
    if (options.bind_to != BindTo::share) {
        binding.emplace_back(slurm_bindings.at(static_cast<std::size_t>(options.bind_to)));
    }
    if (!binding.empty()) words.push_back("--cpu-bind=" + join(binding, ','));
    if (options.tag_output) words.emplace_back("--label");
    append(words, options.launcher_arguments);
    // Unlike --export, env takes values with commas; but it takes a program with "=" for a value.
    if (!environment.assigned.empty()) words.emplace_back("env");
    append(words, to_entries(environment.assigned));
    const bool at_risk = std::ranges::count(options.command, ":") > 0 ||
                         options.command[0].find('=') != std::string::npos;
    append(words, at_risk ? shielded(options.command) : with_findable_program(options.command));
    return words;
}

}  // namespace

Words translate(const Options& options, const JobEnvironment& environment,
                const Launcher& launcher) {
    std::optional<int> pes = options.pes;
    std::vector<Host> placed;
    if (!options.hosts.empty()) {
        pes = pes.value_or(total_slots(options.hosts));
        placed = place(options.hosts, *pes, options.map_by);
    }
    Words command = {launcher.path};
    if (pes) append(command, {"-n", std::to_string(*pes)});
    append(command, launcher.dialect == Dialect::slurm
                        ? for_slurm(options, environment, placed)
                        : for_open_mpi(options, environment, launcher.dialect, placed));
    return command;
}

}  // namespace isomer::oshrun
