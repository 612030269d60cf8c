#include "bootstrap/launcher.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/standard_io.hpp"
#include "base/text.hpp"
#include "bootstrap/hub_client.hpp"

namespace isomer::bootstrap {
namespace {

Launcher* connection = nullptr;
Launcher* adopted = nullptr;
bool disconnected = false;
bool tried = false;  // PMIx crashes if it is started again after a failure.

// A PE leaves this in its environment, which its children inherit with the launcher's variables.
constexpr const char* claim_variable = "ISOMER_PE_CLAIMED";

std::string identity() {
    std::string values;
    for (const char* name : {"PMIX_NAMESPACE", "PMIX_RANK", "PMI_FD", "PMI_RANK",
                             "TORCHELASTIC_RUN_ID", "MASTER_PORT", "RANK"}) {
        const char* value = std::getenv(name);
        values += fmt::format("{}:", value != nullptr ? value : "");
    }
    return values;
}

using Connect = std::unique_ptr<Launcher> (*)();

// torchrun is first, as another launcher often starts it, and its workers inherit those variables.
Connect way_to_connect() {
    const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
    if (started_by_a_pe()) return make_singleton;
    if (is_set("TORCHELASTIC_RUN_ID") && is_set("RANK")) return connect_torchrun;
    if (is_set("PMIX_RANK")) return connect_pmix;
    if (is_set("PMI_FD")) return connect_pmi;
    return is_set("RANK") && count_in("WORLD_SIZE") > 1 ? connect_torchrun : make_singleton;
}

std::string my_claim() { return identity() + std::to_string(getpid()); }

void claim_place() {
    if (was_launched()) setenv(claim_variable, my_claim().c_str(), 1);
}

// The numbers of closed descriptors may be the program's by now.
void leave(Launcher* job) {
    if (job == nullptr || job->is_reachable()) return delete job;
    [[maybe_unused]] static Launcher* volatile not_a_leak = nullptr;
    not_a_leak = job;
}

// A host's report is two fields: the digest of its values, and in the first survey its PEs.
std::vector<int> take_pes(std::string_view& report) {
    const std::string_view field = take_field(report);
    std::vector<int> pes(field.size() / sizeof(int));
    field.copy(reinterpret_cast<char*>(pes.data()), field.size());
    return pes;
}

}  // namespace

int Launcher::host_number(int pe) const {
    return static_cast<int>(std::ranges::lower_bound(leaders_, leader_of_[pe]) - leaders_.begin());
}

// A fetch is a round trip to the launcher. So leaders report for their hosts, and in a large job
// one PE fetches the reports for everyone, a different one each time.
std::vector<std::string> Launcher::survey_bytes(std::string_view mine, Digest digest) {
    constexpr int largest_direct_job = 8;
    const bool one_host = has_one_host();
    const bool first = leaders_.empty();
    const std::string values_name = exchange(mine, Audience::host);
    std::string reports;
    if (one_host || my_pe_ == host_pes_[0]) {
        std::vector<std::string> values;
        for (const int pe : host_pes_) values.push_back(fetch(pe, values_name));
        const std::string_view pes(reinterpret_cast<const char*>(host_pes_.data()),
                                   first ? std::span(host_pes_).size_bytes() : 0);
        reports = as_field(digest(values)) + as_field(pes);
    }
    if (!one_host) {
        const std::string name = exchange(reports, Audience::job);
        const int collector = n_pes_ <= largest_direct_job ? my_pe_ : surveys_++ % n_pes_;
        reports = my_pe_ == collector ? collect_reports(name, reports) : "";
        const std::string all = n_pes_ > largest_direct_job ? exchange(reports, Audience::job) : "";
        if (my_pe_ != collector) reports = fetch(collector, all);
    }

    std::vector<std::string> digests;
    leader_of_.resize(n_pes_);
    for (std::string_view rest = reports; !rest.empty();) {
        digests.emplace_back(take_field(rest));
        const std::vector<int> pes = take_pes(rest);
        if (first) leaders_.push_back(pes.at(0));
        for (const int pe : pes) leader_of_.at(pe) = pes[0];
    }
    return digests;
}

// The first time, the next leader is the lowest PE that no report has named.
std::string Launcher::collect_reports(const std::string& name, const std::string& mine) {
    std::string reports;
    std::vector<bool> named(n_pes_);
    for (int pe = 0; pe < n_pes_; ++pe) {
        if (leaders_.empty() ? named[pe] : leader_of_[pe] != pe) continue;
        const std::string report = pe == my_pe_ ? mine : fetch(pe, name);
        std::string_view rest = report;
        take_field(rest);
        for (const int neighbour : take_pes(rest)) named.at(neighbour) = true;
        reports += report;
    }
    return reports;
}

std::vector<std::uint64_t> Launcher::gather(std::uint64_t mine) {
    const std::vector<std::string> hosts = survey_bytes(
        bytes_of(mine),
        [](std::span<const std::string> values) { return fmt::to_string(fmt::join(values, "")); });
    std::vector<std::size_t> taken(hosts.size());
    std::vector<std::uint64_t> values(n_pes_);
    for (int pe = 0; pe < n_pes_; ++pe) {
        const int host = host_number(pe);
        values[pe] =
            unpack<std::uint64_t>(hosts[host].substr(taken[host]++ * sizeof mine, sizeof mine));
    }
    return values;
}

void Launcher::reject_release() { fail("the PEs use different releases of the library"); }

std::optional<int> count_in(const char* variable) {
    const char* value = std::getenv(variable);
    const auto count = parse_unsigned(value != nullptr ? value : "");
    return count && *count <= INT_MAX ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

bool was_launched() { return way_to_connect() != make_singleton; }

bool started_by_a_pe() {
    const char* claim = std::getenv(claim_variable);
    return claim != nullptr && std::string_view(claim).starts_with(identity()) &&
           claim != my_claim();
}

Launcher& launcher() {
    if (disconnected) fail("the process is exiting, and has left its job");
    if (adopted != nullptr) return *adopted;
    if (connection == nullptr) {
        if (std::exchange(tried, true)) fail("the process could not join its job");
        claim_place();
        connection = way_to_connect()().release();
    }
    return *connection;
}

void adopt(std::unique_ptr<Launcher> job) {
    if (job) claim_place();
    leave(std::exchange(adopted, job.release()));
}

void disconnect() {
    disconnected = true;
    adopt(nullptr);
    leave(std::exchange(connection, nullptr));
}

void abandon_connection() {
    connection = adopted = nullptr;
    tried = false;
}

void abort_job(std::string_view report, int status, Ending ending) {
    static std::mutex first_report;
    first_report.lock();
    flush_files();

    Launcher* job = nullptr;
    try {
        // Connecting without PMIx would hold the report back until every PE had arrived.
        const Connect way = way_to_connect();
        if (adopted != nullptr || tried || way == connect_pmix || way == make_singleton)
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
