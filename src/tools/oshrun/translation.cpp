#include "tools/oshrun/translation.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace isomer::oshrun {
namespace {

using Dialect = Launcher::Dialect;

// In the order of BindTo. No launcher has our even share, and Open MPI's default of one core would
// starve a PE's threads.
constexpr std::array open_mpi_bindings = {"none", "hwthread", "core", "numa", "package", "none"};
constexpr std::array slurm_bindings = {"", "threads", "cores", "ldoms", "sockets", "none"};

// Has a shell remove a mark that hides each word from the launcher.
Words shielded(const Words& command) {
    Words words = {"/bin/sh", "-c", R"(for a do shift; set -- "$@" "${a#+}"; done; exec "$@";)",
                   "sh"};
    for (const std::string& word : command) words.push_back("+" + word);
    return words;
}

bool open_mpi_would_alter(const std::string& word) { return word.empty() || word == ":"; }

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
    append(words, {"--map-by",
                   options.map_by == MapBy::node ? "node:OVERSUBSCRIBE" : "slot:OVERSUBSCRIBE"});
    std::string binding = open_mpi_bindings.at(static_cast<std::size_t>(options.bind_to));
    if (!prrte && options.bind_to == BindTo::package) binding = "socket";
    append(words, {"--bind-to", binding == "none" ? binding : binding + ":overload-allowed"});
    if (options.report_bindings) {
        append(words, prrte ? Words{"--display", "bind"} : Words{"--report-bindings"});
    }
    if (options.tag_output) append(words, prrte ? Words{"--output", "tag"} : Words{"--tag-output"});
    for (const std::string& name : environment.exported) append(words, {"-x", name});
    for (const std::string& entry : to_entries(environment.assigned)) append(words, {"-x", entry});
    append(words, options.launcher_arguments);
    const bool at_risk = std::ranges::any_of(options.command, open_mpi_would_alter);
    append(words, at_risk ? shielded(options.command) : options.command);
    return words;
}

Words for_slurm(const Options& options, const JobEnvironment& environment,
                const std::vector<Host>& placed) {
    Words words = {"--mpi=pmix", "--kill-on-bad-exit=1", "--export=ALL"};
    if (!placed.empty()) {
        append(words, {"--distribution=arbitrary",
                       "--nodelist=" + join(host_of_each_pe(placed, options.map_by), ',')});
    } else if (options.map_by == MapBy::node) {
        words.emplace_back("--distribution=cyclic");
    }
    Words binding;
    if (options.report_bindings) binding.emplace_back("verbose");
    if (options.bind_to != BindTo::share) {
        binding.emplace_back(slurm_bindings.at(static_cast<std::size_t>(options.bind_to)));
    }
    if (!binding.empty()) words.push_back("--cpu-bind=" + join(binding, ','));
    if (options.tag_output) words.emplace_back("--label");
    append(words, options.launcher_arguments);
    if (environment.assigned.empty()) {
        append(words, options.command);
        return words;
    }
    // Unlike --export, env takes values with commas; but it takes a program with "=" for a value.
    words.emplace_back("env");
    append(words, to_entries(environment.assigned));
    const bool at_risk = options.command[0].find('=') != std::string::npos;
    append(words, at_risk ? shielded(options.command) : options.command);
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
