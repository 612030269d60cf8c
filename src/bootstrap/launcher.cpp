#include "bootstrap/launcher.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/standard_io.hpp"

namespace isomer::bootstrap {
namespace {

Launcher* connection = nullptr;
bool disconnected = false;
bool tried = false;  // PMIx crashes if it is started again after a failure.

// A PE leaves this in its environment, which its children inherit with the launcher's variables.
constexpr const char* claim_variable = "ISOMER_PE_CLAIMED";

std::string identity() {
    const char* job = std::getenv("PMIX_NAMESPACE");
    const char* rank = std::getenv("PMIX_RANK");
    return fmt::format("{}:{}:", job != nullptr ? job : "", rank != nullptr ? rank : "");
}

std::string my_claim() { return identity() + std::to_string(getpid()); }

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

bool launched_by_pmix() { return std::getenv("PMIX_RANK") != nullptr && !started_by_a_pe(); }

bool started_by_a_pe() {
    const char* claim = std::getenv(claim_variable);
    return claim != nullptr && std::string_view(claim).starts_with(identity()) &&
           claim != my_claim();
}

Launcher& launcher() {
    if (disconnected) fail("the process is exiting, and has left its job");
    if (connection == nullptr) {
        if (std::exchange(tried, true)) fail("the process could not join its job");
        if (launched_by_pmix()) setenv(claim_variable, my_claim().c_str(), 1);
        connection = (launched_by_pmix() ? connect_pmix() : make_singleton()).release();
    }
    return *connection;
}

void disconnect() {
    disconnected = true;
    delete std::exchange(connection, nullptr);
}

void abandon_connection() {
    connection = nullptr;
    tried = false;
}

void abort_job(std::string_view report, int status, Ending ending) {
    static std::mutex first_report;
    first_report.lock();
    flush_streams();

    Launcher* job = nullptr;
    try {
        job = &launcher();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the report goes out without a PE.
    }
    const std::string message = fmt::format(
        "isomer: {}{}", job != nullptr ? fmt::format("PE {}: ", job->my_pe()) : "", report);
    if (job == nullptr || !job->prints_aborts()) say(message);
    if (job != nullptr) job->abort(ending, status, message);
    _exit(status);
}

}  // namespace isomer::bootstrap
