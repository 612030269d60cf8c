// The report page: page.html with its style and script, and the profile as JSON inside it.
#include <fmt/format.h>

#include <algorithm>

#include "inspect/profile/json.hpp"
#include "inspect/profile/report.hpp"
#include "page_template.hpp"

namespace isomer::inspect::profile {
namespace {

constexpr std::string_view data_marker = "{{profile}}";
constexpr std::size_t most_sites = 500;

template <class Items, class Format>
std::string json_array(const Items& items, Format format) {
    std::string text = "[";
    for (const auto& item : items) text.append(text.size() > 1 ? "," : "").append(format(item));
    return text += ']';
}

std::string fields_of(const Totals& totals) {
    return fmt::format(R"("calls":{},"bytes":{},"time":{},"waited":{})", totals.calls, totals.bytes,
                       totals.time.count(), totals.waited.count());
}

std::string row_object(const Report::Row& row) {
    return fmt::format(
        R"({{"routine":{},"place":{},"function":{},"callers":{},{},"pes":{},"slowestPe":{},"slowestTime":{}}})",
        json_string(row.routine), json_string(row.place), json_string(row.function),
        json_array(row.callers, json_string), fields_of(row.totals), row.pes, row.slowest_pe,
        row.slowest_time.count());
}

std::string pe_object(const Report::Pe& pe) {
    const Totals& busiest = pe.facts.busiest_thread;
    return fmt::format(R"({{"host":{},"run":{},"threads":{},{}}})", json_string(pe.host),
                       pe.facts.profiled.count(), pe.facts.threads,
                       fields_of({pe.totals.calls, pe.totals.bytes, busiest.time, busiest.waited}));
}

std::string phase_object(const Phase& phase) {
    return fmt::format(R"({{"name":{},"run":{},{}}})", json_string(phase.name), phase.run.count(),
                       fields_of(phase.totals));
}

// A square for each measure, row by row. A row is the PEs that called.
std::string traffic_object(const Report& report) {
    const int n_pes = static_cast<int>(report.pes.size());
    const int side = heat_map_rows(n_pes);
    std::vector<Traffic> cells(side * side);
    for (int pe = 0; pe < n_pes; ++pe) {
        for (int column = 0; column < side; ++column) {
            cells[pe / pes_per_row(n_pes) * side + column] += report.pes[pe].traffic[column];
        }
    }
    const auto square = [&](std::size_t kind) {
        return json_array(cells, [&](const Traffic& cell) {
            return std::to_string(kind < Traffic::kinds ? cell.bytes[kind] : cell.operations);
        });
    };
    return fmt::format(
        R"({{"side":{},"pesPerRow":{},"put":{},"get":{},"atomic":{},"message":{},"operations":{}}})",
        side, pes_per_row(n_pes), square(Traffic::put), square(Traffic::get),
        square(Traffic::atomic), square(Traffic::message), square(Traffic::kinds));
}

}  // namespace

void write_page(std::ostream& out, const Report& report) {
    const auto sites = std::span(report.sites).first(std::min(most_sites, report.sites.size()));
    const std::size_t marker = page_template.find(data_marker);
    out << page_template.substr(0, marker)
        << fmt::format(R"({{"program":{},"hosts":{},"run":{},{},"droppedCalls":{},"siteCount":{},)"
                       R"("routines":{},"sites":{},"pes":{},"phases":{},"traffic":{}}})",
                       json_string(report.program), report.host_count, report.profiled.count(),
                       fields_of(report.totals), report.dropped_calls, report.sites.size(),
                       json_array(report.routines, row_object), json_array(sites, row_object),
                       json_array(report.pes, pe_object), json_array(report.phases, phase_object),
                       traffic_object(report))
        << page_template.substr(marker + data_marker.size());
}

}  // namespace isomer::inspect::profile
