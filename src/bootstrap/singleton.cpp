// A program started without a launcher is a job of one PE.
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "bootstrap/launcher.hpp"

namespace isomer::bootstrap {
namespace {

class Singleton final : public Launcher {
public:
    std::string exchange(std::string_view value, Audience /*audience*/) override {
        return std::string(value);
    }
    std::string fetch(int /*pe*/, const std::string& name) override { return name; }
    void barrier() override {}
};

// Under a launcher that we cannot talk to, every process would otherwise run as "PE 0 of 1".
void refuse_foreign_launcher() {
    struct Sign {
        const char* variable;
        std::uint64_t at_least;
    };
    constexpr std::array signs = {Sign{"PMI_RANK", 0}, Sign{"PMI_ID", 0}, Sign{"ALPS_APP_PE", 0},
                                  Sign{"OMPI_COMM_WORLD_SIZE", 2}, Sign{"SLURM_STEP_NUM_TASKS", 2}};
    for (const auto& [variable, at_least] : signs) {
        const char* value = std::getenv(variable);
        if (value == nullptr || parse_unsigned(value).value_or(0) < at_least) continue;
        fail(
            "{}={} shows that a launcher started this program, but it offers no PMIx or PMI_FD: "
            "use oshrun, prterun, mpirun, mpiexec, or srun with --mpi=pmix or --mpi=pmi2",
            variable, quote(value));
    }
}

}  // namespace

std::unique_ptr<Launcher> make_singleton() {
    if (!started_by_a_pe() && !was_launched()) refuse_foreign_launcher();
    return std::make_unique<Singleton>();
}

}  // namespace isomer::bootstrap
