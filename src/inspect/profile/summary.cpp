// The short table for the terminal.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "inspect/profile/report.hpp"

namespace isomer::inspect::profile {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_routines = 10;
constexpr std::size_t most_summary_sites = 8;
constexpr std::size_t most_pes = 8;

std::string format_time(Duration time) {
    const auto in = [&](Duration unit) {
        return static_cast<double>(time.count()) / static_cast<double>(unit.count());
    };
    if (time == 0s) return "-";
    if (time < 1ms) return fmt::format("{:.1f} us", in(1us));
    if (time < 1s) return fmt::format("{:.1f} ms", in(1ms));
    return fmt::format("{:.2f} s", in(1s));
}

std::string routine_table(const std::vector<Report::Row>& routines) {
    std::vector<Report::Row> rows = routines;
    if (rows.size() > most_routines + 1) {
        Report::Row& others = rows[most_routines];
        others.routine = fmt::format("{} others", rows.size() - most_routines);
        for (const auto& row : std::span(rows).subspan(most_routines + 1)) {
            others.totals += row.totals;
        }
        rows.resize(most_routines + 1);
    }
    std::size_t width = 24;
    for (const auto& row : rows) width = std::max(width, row.routine.size());
    const auto line = [&](const std::string& name, const auto&... cells) {
        return fmt::format("  {:<{}} {:>12} {:>11} {:>11} {:>11}\n", name, width, cells...);
    };
    std::string table = line("routine", "calls", "bytes", "time", "waiting");
    for (const auto& row : rows) {
        const auto& [calls, bytes, time, waited] = row.totals;
        table += line(row.routine, calls, bytes > 0 ? format_size(bytes) : "-", format_time(time),
                      format_time(waited));
    }
    return table;
}

// Escapes what would disturb a terminal.
std::string plain(std::string_view text) {
    const std::string quoted = quote(text);
    return quoted.substr(1, quoted.size() - 2);
}

std::string site_table(std::span<const Report::Row> sites) {
    std::string table = fmt::format("  {:>12} {:>11}  {}\n", "calls", "time", "hottest call sites");
    for (const Report::Row& site : sites.first(std::min(most_summary_sites, sites.size()))) {
        table += fmt::format("  {:>12} {:>11}  {}{}{}\n", site.totals.calls,
                             format_time(site.totals.time), site.routine,
                             site.place.empty() ? "" : " at " + plain(site.place),
                             site.function.empty() ? "" : " in " + plain(site.function));
        for (const std::string& caller : site.callers)
            table += fmt::format("{:30}from {}\n", "", plain(caller));
    }
    return table;
}

std::string phase_table(const std::vector<Phase>& phases) {
    if (phases.empty()) return "";
    const auto line = [](const auto&... cells) {
        return fmt::format("  {:<24} {:>11} {:>12} {:>11} {:>11} {:>11}\n", cells...);
    };
    std::string table = line("phase", "run", "calls", "bytes", "time", "waiting");
    for (const auto& [name, run, totals] : phases) {
        table += line(plain(name), format_time(run), totals.calls,
                      totals.bytes > 0 ? format_size(totals.bytes) : "-", format_time(totals.time),
                      format_time(totals.waited));
    }
    return table + "\n";
}

// Of many PEs, shows those that wait most, and those that wait least and so hold the others up.
std::string pe_table(const std::vector<Report::Pe>& pes) {
    std::vector<std::size_t> shown(pes.size());
    std::iota(shown.begin(), shown.end(), 0);
    if (pes.size() > most_pes) {
        std::ranges::stable_sort(shown, std::greater(), [&](std::size_t pe) {
            return pes[pe].facts.busiest_thread.waited;
        });
        shown.erase(shown.begin() + most_pes / 2, shown.end() - most_pes / 2);
    }
    const auto line = [](const auto&... cells) {
        return fmt::format("  {:>6} {:>11} {:>11} {:>11}\n", cells...);
    };
    std::string table = line("PE", "run", "in library", "waiting");
    for (std::size_t i = 0; i < shown.size(); ++i) {
        if (pes.size() > most_pes && i == most_pes / 2) {
            table += fmt::format("  {:>6} {} more in between\n", "...", pes.size() - most_pes);
        }
        const Report::Pe& pe = pes[shown[i]];
        table += line(shown[i], format_time(pe.facts.profiled),
                      format_time(pe.facts.busiest_thread.time),
                      format_time(pe.facts.busiest_thread.waited));
    }
    if (std::ranges::any_of(pes, [](const Report::Pe& pe) { return pe.facts.threads > 1; }))
        table += "  A PE's times are those of its thread that was longest in the library.\n";
    return table;
}

}  // namespace

std::string summary(const Report& report) {
    std::string text = fmt::format(
        "profile of {} on {} PE{}\n\n{}\n{}\n{}{}", quote(report.program), report.pes.size(),
        report.pes.size() == 1 ? "" : "s", routine_table(report.routines), site_table(report.sites),
        phase_table(report.phases), pe_table(report.pes));
    if (report.dropped_calls > 0) {
        text += fmt::format("\n  {} of {} calls were dropped from the trace; totals count all.\n",
                            report.dropped_calls, report.totals.calls);
    }
    return text;
}

}  // namespace isomer::inspect::profile
