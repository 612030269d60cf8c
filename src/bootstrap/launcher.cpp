#include "bootstrap/launcher.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/error.hpp"

namespace isomer::bootstrap {
namespace {

Launcher* connection = nullptr;
bool disconnected = false;

}  // namespace

// A fetch is a round trip to the launcher, so in a large job PE 0 fetches for everyone.
std::string Launcher::concatenate(std::string_view mine) {
    constexpr int largest_direct_job = 8;
    const bool direct = n_pes_ <= largest_direct_job;
    const std::string name = exchange(mine);
    std::string all;
    for (int pe = 0; pe < n_pes_ && (direct || my_pe_ == 0); ++pe) {
        all += pe == my_pe_ ? std::string(mine) : fetch(pe, name);
    }
    if (!direct) all = fetch(0, exchange(all));
    if (all.size() != mine.size() * n_pes_) fail("the PEs use different releases of the library");
    return all;
}

bool launched_by_pmix() { return std::getenv("PMIX_RANK") != nullptr; }

Launcher& launcher() {
    if (disconnected) fail("the process is exiting, and has left its job");
    if (connection == nullptr) {
        connection = (launched_by_pmix() ? connect_pmix() : make_singleton()).release();
    }
    return *connection;
}

void disconnect() {
    disconnected = true;
    delete std::exchange(connection, nullptr);
}

void abort_job(std::string_view report, int status, Ending ending) {
    static std::mutex first_report;
    first_report.lock();
    std::fflush(stdout);

    Launcher* job = nullptr;
    try {
        job = &launcher();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the report goes out without a PE.
    }
    const std::string message = fmt::format(
        "isomer: {}{}", job != nullptr ? fmt::format("PE {}: ", job->my_pe()) : "", report);
    if (job == nullptr || !job->prints_aborts()) std::fprintf(stderr, "%s\n", message.c_str());
    if (job != nullptr) job->abort(ending, status, message);
    _exit(status);
}

}  // namespace isomer::bootstrap
