// What one PE measured, in the form in which it travels to PE 0.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace isomer::inspect::profile {

using Duration = std::chrono::nanoseconds;

// These limits bound the memory of a run, and the size of its files.
inline constexpr std::size_t most_events_in_job = 200'000;
inline constexpr std::size_t most_events_in_pe = 50'000;
inline constexpr std::size_t most_phases = 256;
inline constexpr std::size_t most_phase_events = 1000;
inline constexpr int most_heat_map_rows = 256;
inline constexpr std::size_t longest_name = 200;

// Neighbouring PEs share a row and a column of the heat map when there are too many.
inline int pes_per_row(int n_pes) { return (n_pes + most_heat_map_rows - 1) / most_heat_map_rows; }
inline int heat_map_rows(int n_pes) { return (n_pes - 1) / pes_per_row(n_pes) + 1; }

struct Totals {
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    Duration time{};
    Duration waited{};  // The part of `time` spent waiting for other PEs.

    Totals& operator+=(const Totals& more) {
        calls += more.calls;
        bytes += more.bytes;
        time += more.time;
        waited += more.waited;
        return *this;
    }
    // Estimated times can shrink as they are settled.
    Totals since(const Totals& earlier) const {
        return {calls - earlier.calls, bytes - earlier.bytes,
                std::max(time - earlier.time, waited - earlier.waited), waited - earlier.waited};
    }
};

struct Traffic {
    enum Kind : std::uint8_t { put, get, atomic, message, kinds };

    std::array<std::uint64_t, kinds> bytes{};
    std::uint64_t operations = 0;

    void add(Kind kind, std::size_t size) {
        bytes[kind] += size;
        ++operations;
    }
    Traffic& operator+=(const Traffic& more) {
        for (std::size_t kind = 0; kind < kinds; ++kind) bytes[kind] += more.bytes[kind];
        operations += more.operations;
        return *this;
    }
};

// One call, or a run of short calls from one site.
struct Event {
    static constexpr int no_pe = -1;
    static constexpr int several_pes = -2;

    Duration begin{};  // On the host's monotonic clock.
    Duration end{};
    Totals totals;
    std::uint32_t site = 0;
    std::uint32_t thread = 0;
    int pe = no_pe;

    Duration length() const { return end - begin; }
};

struct Site {
    std::string routine;
    std::string place;
    std::string function;
    Totals totals;
    std::vector<std::string> callers = {};  // The commonest ways here: "ring.c:40 in main".
};

struct Phase {
    std::string name;
    Duration run{};
    Totals totals = {};
};

struct Record {
    struct Facts {
        Duration origin{};    // When the PE left the barrier that starts the profile.
        Duration profiled{};  // Excludes the time when profiling was off.
        std::uint32_t threads = 0;
        Totals busiest_thread;            // That which spent longest in the library.
        std::uint64_t dropped_calls = 0;  // Counted in the totals, but in no event.
        Duration first_drop{};            // Events are complete up to here.
    };

    Facts facts;
    std::string host;
    std::vector<Site> sites;
    std::vector<Traffic> traffic;  // By column of the heat map.
    std::vector<Event> events;
    std::vector<Phase> phases;
    std::vector<Event> phase_events;  // Their `site` is the phase.

    std::string serialized() const;
    static Record unpack(std::string_view bytes);
};

}  // namespace isomer::inspect::profile
