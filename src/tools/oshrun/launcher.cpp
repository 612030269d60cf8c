#include "tools/oshrun/launcher.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace isomer::oshrun {
namespace {

using Dialect = Launcher::Dialect;

// The name mpirun says nothing: MPICH's and Intel's have no PMIx server.
std::optional<Dialect> dialect_of(const std::filesystem::path& program) {
    if (program.filename() == "srun") return Dialect::slurm;
    if (program.filename() == "prterun") return Dialect::prrte;
    if (canonical(program).filename() == "orterun") return Dialect::open_mpi_4;
    const std::string version = output_of({program, "--version"});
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

std::optional<Launcher> choose_launcher(const Job& job) {
    const Options& options = job.options;
    const Words open_mpi_names = {"mpirun", "mpirun.openmpi"};  // The second is Debian's.
    const std::string choice = lowercase(options.launcher);
    if (choice == "local") {
        if (!job.placement.is_on_this_host()) {
            fail("--launcher local cannot reach other hosts: use prterun, mpirun or srun");
        }
        return {};
    }
    if (choice.empty()) {
        if (job.placement.is_on_this_host()) return {};
        const bool has_srun = job.allocation && job.allocation->by_slurm;
        Words names = has_srun ? Words{"srun", "prterun"} : Words{"prterun"};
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
