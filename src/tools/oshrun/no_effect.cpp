#include "tools/oshrun/no_effect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace isomer::oshrun {
namespace {

bool links_open_mpi(const Program& program) {
    const auto found = find_programs(program.command[0]);
    const std::string file =
        absolute(found.empty() ? std::filesystem::path(".") / program.command[0] : found[0]);
    return output_of({"ldd", file}).find("libopen-pal") != std::string::npos;
}

}  // namespace

void report_idle_options(const Options& options, const std::optional<Launcher>& launcher) {
    if (!launcher && !options.launcher_arguments.empty()) {
        fmt::print(stderr, "oshrun: --launcher-arg {} has no effect: {}\n",
                   quote(join(options.launcher_arguments, ' ')),
                   "a job on this host has no other launcher, unless --launcher names one");
    }
    if (options.mca.empty() || (launcher && launcher->dialect != Launcher::Dialect::slurm) ||
        std::ranges::any_of(options.programs, links_open_mpi)) {
        return;
    }
    Words names;
    for (const auto& [name, value] : options.mca) names.push_back(name);
    fmt::print(stderr,
               "oshrun: --mca {} has no effect unless the program loads Open MPI: Isomer's "
               "settings are SHMEM_* variables, given with -x NAME=VALUE\n",
               join(names, ','));
}

}  // namespace isomer::oshrun
