#include "inspect/profile/report.hpp"

#include <algorithm>
#include <cerrno>
#include <map>
#include <tuple>

namespace isomer::inspect::profile {
namespace {

using Name = std::tuple<std::string, std::string, std::string>;

// One line of a program can be many call instructions, so sites are matched by name.
template <class Naming>
std::vector<Report::Row> rows_by(const std::vector<Report::Pe>& pes, Naming name_of) {
    std::map<Name, Report::Row> by_name;
    for (int pe = 0; pe < std::ssize(pes); ++pe) {
        std::map<Name, Totals> own;
        std::map<Name, const Site*> slowest;
        for (const Site& site : pes[pe].sites) {
            own[name_of(site)] += site.totals;
            const Site*& other = slowest[name_of(site)];
            if (other == nullptr || site.totals.time > other->totals.time) other = &site;
        }
        for (const auto& [name, totals] : own) {
            Report::Row& row = by_name[name];
            if (row.pes++ == 0) std::tie(row.routine, row.place, row.function) = name;
            row.totals += totals;
            if (totals.time < row.slowest_time) continue;
            row.callers = slowest[name]->callers;
            row.slowest_pe = pe;
            row.slowest_time = totals.time;
        }
    }
    std::vector<Report::Row> rows;
    rows.reserve(by_name.size());
    for (auto& [name, row] : by_name) rows.push_back(std::move(row));
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.totals.time; });
    return rows;
}

// A host's PEs share a clock. Hosts are aligned by when their first PE left the opening barrier.
void align_clocks(std::vector<Report::Pe>& pes, int host_count) {
    std::vector<Duration> origins(host_count, Duration::max());
    for (const Report::Pe& pe : pes) {
        origins[pe.host_number] = std::min(origins[pe.host_number], pe.facts.origin);
    }
    for (Report::Pe& pe : pes) {
        const Duration origin = origins[pe.host_number];
        pe.facts.first_drop -= origin;
        for (std::vector<Event>* events : {&pe.events, &pe.phase_events}) {
            for (Event& event : *events) {
                event.begin -= origin;
                event.end -= origin;
            }
        }
    }
}

}  // namespace

Report::Report(std::vector<std::string> packed_records, std::span<const int> host_of)
    : program(std::string_view(program_invocation_short_name).substr(0, longest_name)) {
    for (int number = 0; number < std::ssize(packed_records); ++number) {
        Pe pe = {Record::unpack(std::string(std::move(packed_records[number]))),
                 {},
                 host_of[number] == number ? host_count++ : pes[host_of[number]].host_number};
        for (const Site& site : pe.sites) pe.totals += site.totals;
        totals += pe.totals;
        profiled = std::max(profiled, pe.facts.profiled);
        dropped_calls += pe.facts.dropped_calls;
        for (const Phase& own : pe.phases) {
            auto phase = std::ranges::find(phases, own.name, &Phase::name);
            if (phase == phases.end() && phases.size() > most_phases) continue;
            if (phase == phases.end()) phase = phases.insert(phase, {own.name});
            phase->run = std::max(phase->run, own.run);
            phase->totals += own.totals;
        }
        pes.push_back(std::move(pe));
    }
    align_clocks(pes, host_count);
    routines = rows_by(pes, [](const Site& site) { return Name(site.routine, "", ""); });
    sites = rows_by(pes,
                    [](const Site& site) { return Name(site.routine, site.place, site.function); });
}

}  // namespace isomer::inspect::profile
