// The whole job's profile, on PE 0, and the three forms in which it is written.
#pragma once

#include <ostream>
#include <span>

#include "inspect/profile/record.hpp"

namespace isomer::inspect::profile {

struct Report {
    // A routine or a call site, over all PEs.
    struct Row : Site {
        int pes = 0;  // That called it.
        int slowest_pe = 0;
        Duration slowest_time{};
    };

    struct Pe : Record {
        Totals totals;
        int host_number = 0;
    };

    // `host_of` gives, for each PE, the lowest PE on its host.
    Report(std::vector<std::string> packed_records, std::span<const int> host_of);

    std::string program;
    std::vector<Pe> pes;  // Their times count from the start of the profile.
    int host_count = 0;
    std::vector<Row> routines;  // Both by time, the most first.
    std::vector<Row> sites;
    // In order of appearance. `run` is the longest of any PE.
    std::vector<Phase> phases;
    Totals totals;
    Duration profiled{};  // The longest of any PE.
    std::uint64_t dropped_calls = 0;
};

std::string summary(const Report& report);
void write_trace(std::ostream& out, const Report& report);
void write_page(std::ostream& out, const Report& report);

}  // namespace isomer::inspect::profile
