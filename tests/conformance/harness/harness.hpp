// Named cases and checks. A failed check is reported and the case goes on, so that the PEs stay
// in step through the collectives that follow.
#pragma once

#include <shmem.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace conformance {

struct Case {
    const char* name;
    void (*body)();
    bool only_by_name;  // Runs only when its whole name is asked for.
};
bool add_case(Case entry) noexcept;

// Reads the command line. It exits after --list, --help or a mistake, and needs no library.
std::vector<Case> chosen_cases(int argc, char** argv);
void run(const std::vector<Case>& cases);
int exit_status();
std::uint64_t seed();

inline int me = -1;
inline int npes = 0;
void learn_identity();
inline int next_pe() { return (me + 1) % npes; }
inline int previous_pe() { return (me + npes - 1) % npes; }

// While it lives, this thread's failures say what was being tried.
class Trying {
public:
    [[gnu::format(printf, 2, 3)]] explicit Trying(const char* format, ...);
    Trying(const Trying&) = delete;
    ~Trying();
};

struct Place {
    const char* file;
    int line;
};
void fail(Place place, const std::string& message);
[[noreturn]] void give_up(Place place, const char* condition);
// A long double holds every 64-bit integer exactly.
void check_equal(Place place, const char* expression, long double found, long double expected);
void check(Place place, const char* condition, bool holds);

// Zeroed symmetric memory. Making and dropping one are collective, and imply a barrier.
template <class T>
class Symmetric {
public:
    explicit Symmetric(std::size_t count = 1)
        : data_(static_cast<T*>(shmem_calloc(count, sizeof(T)))) {
        if (data_ == nullptr) give_up({__FILE__, __LINE__}, "shmem_calloc succeeds");
    }
    Symmetric(const Symmetric&) = delete;
    ~Symmetric() { shmem_free(data_); }
    operator T*() const { return data_; }

private:
    T* data_;
};

class Context {
public:
    explicit Context(long options = 0);
    Context(shmem_team_t team, long options);
    Context(const Context&) = delete;
    ~Context() { shmem_ctx_destroy(handle_); }
    operator shmem_ctx_t() const { return handle_; }

private:
    shmem_ctx_t handle_ = SHMEM_CTX_INVALID;
};

// A strided split with room for contexts. PEs that are left out hold SHMEM_TEAM_INVALID.
class Team {
public:
    Team(shmem_team_t parent, int start, int stride, int size);
    Team(const Team&) = delete;
    ~Team() { shmem_team_destroy(handle_); }
    operator shmem_team_t() const { return handle_; }
    bool has_me() const { return handle_ != SHMEM_TEAM_INVALID; }

private:
    shmem_team_t handle_ = SHMEM_TEAM_INVALID;
};

// SplitMix64's finalizer. Data and random choices come from it, so every PE and every compiler
// agrees on them.
constexpr std::uint64_t mix(std::uint64_t key, std::uint64_t index) {
    std::uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

class Random {
public:
    explicit Random(std::uint64_t stream) : key_(mix(seed(), stream)) {}
    std::uint64_t bits() { return mix(key_, drawn_++); }
    int below(int limit) { return static_cast<int>(bits() % static_cast<unsigned>(limit)); }

private:
    std::uint64_t key_;
    std::uint64_t drawn_ = 0;
};

void sleep_microseconds(long duration);
double seconds_now();

// Collective over all PEs.
bool same_on_every_pe(long value);

}  // namespace conformance

#define HERE (::conformance::Place{__FILE__, __LINE__})
#define CHECK(condition) ::conformance::check(HERE, #condition, (condition))
#define CHECK_EQUAL(found, expected) ::conformance::check_equal(HERE, #found, (found), (expected))
// For what a case cannot go on without: ends the job.
#define REQUIRE(condition) ((condition) ? void() : ::conformance::give_up(HERE, #condition))

#define DEFINE_CASE(group, name, only_by_name)                                       \
    static void group##_##name();                                                    \
    [[maybe_unused]] static const bool group##_##name##_added =                      \
        ::conformance::add_case({#group "." #name, group##_##name, (only_by_name)}); \
    static void group##_##name()
#define CASE(group, name) DEFINE_CASE(group, name, false)
