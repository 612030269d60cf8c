#include "tools/oshrun/launcher.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tools/oshrun/allocation.hpp"

namespace isomer::oshrun {
namespace {

using Dialect = Launcher::Dialect;

bool spans_hosts(const Options& options) {
    if (options.hosts.empty()) return slurm_allocation().value_or(Allocation{}).hosts > 1;
    const int pes = options.pes.value_or(total_slots(options.hosts));
    return !std::ranges::all_of(place(options.hosts, pes, options.map_by), is_this_host);
}

std::string first_line_of_version(const std::string& program) {
    const std::string command = shell_line(Words{program, "--version"}) + " </dev/null 2>/dev/null";
    const std::unique_ptr<FILE, int (*)(FILE*)> output(popen(command.c_str(), "r"), pclose);
    std::array<char, 256> line{};
    return output && std::fgets(line.data(), line.size(), output.get()) ? line.data() : "";
}

// The name mpirun says nothing: MPICH's and Intel's have no PMIx server.
std::optional<Dialect> dialect_of(const std::filesystem::path& program) {
    if (program.filename() == "srun") return Dialect::slurm;
    if (program.filename() == "prterun") return Dialect::prrte;
    if (canonical(program).filename() == "orterun") return Dialect::open_mpi_4;
    const std::string version = first_line_of_version(program);
    for (const std::string_view mark : {"(Open MPI) ", "(OpenRTE) "}) {
        const auto position = version.find(mark);
        if (position == std::string::npos) continue;
        const Words numbers = split(version.substr(position + mark.size()), ".");
        const bool uses_prrte = !numbers.empty() && parse_unsigned(numbers[0]) >= 5U;
        return uses_prrte ? Dialect::prrte : Dialect::open_mpi_4;
    }
    return {};
}

std::optional<Launcher> find_launcher(const Words& names) {
    for (const std::string& name : names) {
        for (const std::filesystem::path& program : find_programs(name)) {
            // Given an absolute path, Open MPI and PRRTE look for their daemon beside it on the
            // other hosts too.
            if (const auto dialect = dialect_of(program))
                return Launcher{*dialect, absolute(program)};
        }
    }
    return {};
}

}  // namespace

std::optional<Launcher> choose_launcher(const Options& options) {
    const Words open_mpi_names = {"mpirun", "mpirun.openmpi"};  // The second is Debian's.
    const std::string choice = lowercase(options.launcher);
    if (choice == "local") {
        if (!options.hosts.empty() && spans_hosts(options)) {
            fail("--launcher local cannot reach other hosts: use prterun, mpirun or srun");
        }
        return {};
    }
    if (choice.empty()) {
        if (!spans_hosts(options)) return {};
        Words names = slurm_allocation() ? Words{"srun", "prterun"} : Words{"prterun"};
        append(names, open_mpi_names);
        if (auto launcher = find_launcher(names)) return launcher;
        fail(
            "a job on several hosts needs PRRTE's prterun or Open MPI's mpirun on PATH: install "
            "one on every host (on Debian, the package openmpi-bin)");
    }
    const bool is_known = choice == "prterun" || choice == "mpirun" || choice == "srun";
    const Words names =
        choice == "mpirun" ? open_mpi_names : Words{is_known ? choice : options.launcher};
    if (auto launcher = find_launcher(names)) return launcher;
    if (is_known) {
        fail("--launcher {0}: {1}'s {0} is not on PATH: install it, or give its path", choice,
             choice == "srun"     ? "Slurm"
             : choice == "mpirun" ? "Open MPI"
                                  : "PRRTE");
    }
    fail(
        "--launcher {} is not valid: use prterun, Open MPI's mpirun, srun, a path to one, or local",
        quote(options.launcher));
}

}  // namespace isomer::oshrun
