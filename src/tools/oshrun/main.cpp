#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "tools/oshrun/hand_off.hpp"
#include "tools/oshrun/local_job.hpp"
#include "tools/oshrun/processes.hpp"

namespace isomer::oshrun {
namespace {

constexpr int status_bad_input = 2;

// A closed standard stream would give its number to the next descriptor that is opened.
void fill_standard_streams() {
    int descriptor = 0;
    do {
        descriptor = open("/dev/null", O_RDWR);
    } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    close(descriptor);
}

int complain(const std::exception& error, int status) {
    std::fprintf(stderr, "oshrun: %s\n", error.what());
    return status;
}

int run(int argc, char** argv) try {
    fill_standard_streams();
    const std::optional<Options> options = parse_options(Words(argv + 1, argv + argc));
    if (!options) return EXIT_SUCCESS;
    const JobEnvironment environment = prepare_environment(*options);
    const std::optional<Launcher> launcher = choose_launcher(*options);
    return launcher ? hand_off(*options, environment, *launcher)
                    : run_locally(*options, environment);
} catch (const CannotRun& error) {
    return complain(error, error.status);
} catch (const std::exception& error) {
    return complain(error, status_bad_input);
}

}  // namespace
}  // namespace isomer::oshrun

// PMIx's threads are still running, so no destructor or exit handler may.
int main(int argc, char** argv) { _exit(isomer::oshrun::run(argc, argv)); }
