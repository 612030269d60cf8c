#include "harness.hpp"

#include <array>
#include <atomic>
#include <charconv>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

namespace conformance {
namespace {

constexpr int most_reports_per_case = 8;
constexpr int usage_error = 2;

std::uint64_t chosen_seed = 1;
const char* current_case = "start-up";
std::atomic<int> failures_in_case;
std::atomic<bool> any_failed;
thread_local std::vector<std::string> attempts;

std::vector<Case>& all_cases() {
    static std::vector<Case> cases;
    return cases;
}

bool matches(const Case& entry, std::string_view word) {
    return entry.only_by_name ? entry.name == word : std::string_view(entry.name).starts_with(word);
}

void read_seed(std::string_view text) {
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), chosen_seed);
    if (error == std::errc() && rest == text.end()) return;
    std::fprintf(stderr, "--seed=%s is not valid: use a whole number\n", text.data());
    std::exit(usage_error);
}

void require_a_match(std::string_view word) {
    for (const Case& entry : all_cases()) {
        if (matches(entry, word)) return;
    }
    std::fprintf(stderr, "no case's name starts with '%s': --list shows them\n", word.data());
    std::exit(usage_error);
}

}  // namespace

bool add_case(Case entry) noexcept {
    all_cases().push_back(entry);
    return true;
}

std::vector<Case> chosen_cases(int argc, char** argv) {
    constexpr std::string_view seed_option = "--seed=";
    std::vector<std::string_view> words;
    for (int i = 1; i < argc; ++i) {
        const std::string_view argument = argv[i];
        if (argument == "--help") {
            std::printf("usage: %s [--list] [--seed=N] [START_OF_A_CASE_NAME...]\n", argv[0]);
            std::exit(0);
        } else if (argument == "--list") {
            for (const Case& entry : all_cases()) std::puts(entry.name);
            std::exit(0);
        } else if (argument.starts_with(seed_option)) {
            read_seed(argument.substr(seed_option.size()));
        } else {
            require_a_match(argument);
            words.push_back(argument);
        }
    }
    if (words.empty()) words.emplace_back("");

    std::vector<Case> chosen;
    for (const Case& entry : all_cases()) {
        bool wanted = false;
        for (const std::string_view word : words) wanted |= matches(entry, word);
        if (wanted) chosen.push_back(entry);
    }
    return chosen;
}

void run(const std::vector<Case>& cases) {
    for (const Case& entry : cases) {
        current_case = entry.name;
        failures_in_case = 0;
        const double start = seconds_now();
        entry.body();
        int initialized = 0;
        shmem_query_initialized(&initialized);
        if (initialized != 0) shmem_barrier_all();
        if (me != 0) continue;
        std::printf("ran %-52s %5.0f ms\n", entry.name, (seconds_now() - start) * 1e3);
        std::fflush(stdout);
    }
}

int exit_status() { return any_failed ? EXIT_FAILURE : EXIT_SUCCESS; }

std::uint64_t seed() { return chosen_seed; }

void learn_identity() {
    me = shmem_my_pe();
    npes = shmem_n_pes();
}

Trying::Trying(const char* format, ...) {
    std::array<char, 200> text{};
    std::va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text.data(), text.size(), format, arguments);
    va_end(arguments);
    attempts.emplace_back(text.data());
}

Trying::~Trying() { attempts.pop_back(); }

void fail(Place place, const std::string& message) {
    any_failed = true;
    if (++failures_in_case > most_reports_per_case) return;
    std::string trying;
    for (const std::string& attempt : attempts) trying += attempt + ": ";
    const char* slash = std::strrchr(place.file, '/');
    std::fprintf(stderr, "FAILED %s: PE %d of %d: %s:%d: %s%s\n", current_case, me, npes,
                 slash != nullptr ? slash + 1 : place.file, place.line, trying.c_str(),
                 message.c_str());
}

void give_up(Place place, const char* condition) {
    failures_in_case = 0;
    fail(place, std::string("cannot go on unless ") + condition);
    shmem_global_exit(EXIT_FAILURE);
    std::abort();
}

void check(Place place, const char* condition, bool holds) {
    if (!holds) fail(place, std::string(condition) + " is false");
}

void check_equal(Place place, const char* expression, long double found, long double expected) {
    if (found == expected) return;
    std::array<char, 100> values{};
    std::snprintf(values.data(), values.size(), " is %.21Lg, not %.21Lg", found, expected);
    fail(place, expression + std::string(values.data()));
}

Context::Context(long options) { REQUIRE(shmem_ctx_create(options, &handle_) == 0); }

Context::Context(shmem_team_t team, long options) {
    REQUIRE(shmem_team_create_ctx(team, options, &handle_) == 0);
}

Team::Team(shmem_team_t parent, int start, int stride, int size) {
    const shmem_team_config_t config{.num_contexts = 2};
    REQUIRE(shmem_team_split_strided(parent, start, stride, size, &config, SHMEM_TEAM_NUM_CONTEXTS,
                                     &handle_) == 0);
}

void sleep_microseconds(long duration) {
    const timespec span{duration / 1'000'000, duration % 1'000'000 * 1000};
    nanosleep(&span, nullptr);
}

double seconds_now() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

bool same_on_every_pe(long value) {
    static long mine, least, greatest;
    mine = value;
    shmem_sync_all();
    shmem_long_min_reduce(SHMEM_TEAM_WORLD, &least, &mine, 1);
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, &greatest, &mine, 1);
    return least == greatest;
}

}  // namespace conformance
