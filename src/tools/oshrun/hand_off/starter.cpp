#include "tools/oshrun/hand_off/starter.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "tools/oshrun/hand_off/remote_streams.hpp"
#include "tools/oshrun/hosts/ranges.hpp"
#include "tools/oshrun/options/environment.hpp"
#include "tools/oshrun/placement/binding.hpp"
#include "tools/oshrun/process/outcome.hpp"

namespace isomer::oshrun {
namespace {

// Put before each word, as launchers take some for their own even among a program's arguments.
constexpr char escape = '+';

PlaceOnHost place_on_host(int pe, const std::vector<int>& slots, MapBy map_by) {
    const std::vector<int> hosts = deal(slots, std::reduce(slots.begin(), slots.end()), map_by);
    if (pe >= std::ssize(hosts)) fail("the launcher started more than {} PEs", hosts.size());
    return {pe, static_cast<int>(std::count(hosts.begin(), hosts.begin() + pe, hosts[pe])),
            slots[hosts[pe]]};
}

void bind_pe(int pe, const Options& options, const std::vector<int>& slots) {
    const bool binds = !slots.empty();
    if (!binds && !options.report_bindings) return;
    const Topology topology;
    const CpuSet cpus =
        binds ? topology.cpus_of(place_on_host(pe, slots, options.map_by.value_or(MapBy::slot)),
                                 options.binding)
              : topology.cpus();
    bind_to_mask(cpus.to_mask());
    if (options.report_bindings) report_binding(pe, cpus);
}

}  // namespace

Words starter_command(const Options& options, const Placement& placement) {
    Words words = {abbreviate_counts(slots_of(placement.hosts))};
    append(words, options.binding_options);
    for (const Program& program : options.programs) {
        if (&program != options.programs.data()) words.emplace_back(":");
        if (options.programs.size() > 1) append(words, {"-n", std::to_string(*program.pes)});
        if (program.command[0].starts_with('-')) words.emplace_back("--");
        append(words, program.command);
    }
    Words command = {std::filesystem::read_symlink("/proc/self/exe"), std::string(starter_option)};
    for (const std::string& word : words) command.push_back(escape + word);
    return command;
}

void start_pe(Words words) {
    const char* rank = std::getenv("PMIX_RANK");
    const auto pe = parse_index(rank ? rank : "");
    const auto is_escaped = [](const std::string& word) { return word.starts_with(escape); };
    if (!pe || words.empty() || !std::ranges::all_of(words, is_escaped)) {
        fail("{} is only for the commands that oshrun gives to a PMIx launcher", starter_option);
    }
    for (std::string& word : words) word.erase(0, 1);
    const Options options = parse_options({words.begin() + 1, words.end()}).value();

    connect_streams(*pe);
    connect_input(*pe);
    if (const char* callers = std::getenv(path_variable)) {
        // This host's own folders stay, for a program that only it has.
        const char* own = std::getenv("PATH");
        setenv("PATH", fmt::format("{}:{}", callers, own != nullptr ? own : "/bin").c_str(), 1);
        unsetenv(path_variable);
    }
    Variables variables;  // As they are before hwloc's are set.
    add_entries(variables, environ);
    bind_pe(*pe, options, expand_counts(words[0]));
    const Words& command = options.programs[options.program_of(*pe)].command;
    execvpe(find_program_to_run(command[0]).c_str(), exec_array(command).data(),
            exec_array(to_entries(variables)).data());
    throw CannotRun(command[0], errno);
}

}  // namespace isomer::oshrun
