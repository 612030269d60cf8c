// The trace, in Chrome's JSON trace format. A host is a process there, and a PE is a thread of it,
// so that hundreds of PEs fit on one screen.
#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "inspect/profile/json.hpp"
#include "inspect/profile/report.hpp"

namespace isomer::inspect::profile {
namespace {

std::string microseconds(Duration time) {
    return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

class TraceWriter {
public:
    explicit TraceWriter(std::ostream& out) : out_(out) {}

    void add(std::string_view phase, int pid, int tid, std::string_view fields) {
        out_ << fmt::format(R"({}{{"ph":"{}","pid":{},"tid":{},{}}})",
                            std::exchange(separator_, ",\n"), phase, pid, tid, fields);
    }

    // `kind` is "process" or "thread".
    void name(std::string_view kind, int pid, int tid, std::string_view name) {
        add("M", pid, tid,
            fmt::format(R"("name":"{}_name","args":{{"name":{}}})", kind, json_string(name)));
        add("M", pid, tid,
            fmt::format(R"("name":"{}_sort_index","args":{{"sort_index":{}}})", kind, tid));
    }

private:
    std::ostream& out_;
    const char* separator_ = "\n";
};

std::string details(const Event& event) {
    std::string text;
    if (event.totals.calls > 1) text += fmt::format(R"(,"calls":{})", event.totals.calls);
    if (event.totals.bytes > 0) text += fmt::format(R"(,"bytes":{})", event.totals.bytes);
    if (event.pe >= 0) text += fmt::format(R"(,"pe":{})", event.pe);
    if (event.totals.waited.count() > 0) {
        text += fmt::format(R"(,"waiting_us":{})", microseconds(event.totals.waited));
    }
    return text;
}

void write_events(TraceWriter& trace, const Report::Pe& pe, int pid, int first_tid) {
    std::vector<std::string> names;
    names.reserve(pe.sites.size());
    for (const Site& site : pe.sites) {
        names.push_back(
            fmt::format(R"("name":{},"args":{{"site":{})", json_string(site.routine),
                        json_string(std::filesystem::path(site.place).filename().native())));
    }
    for (const Event& event : pe.events) {
        trace.add("X", pid, first_tid + static_cast<int>(event.thread),
                  fmt::format(R"("cat":"shmem","ts":{},"dur":{},{}{}}})", microseconds(event.begin),
                              microseconds(event.length()), names[event.site], details(event)));
    }
    if (pe.facts.dropped_calls == 0) return;
    trace.add("I", pid, first_tid,
              fmt::format(R"("cat":"isomer","ts":{},"s":"t","name":"only some events )"
                          R"(from here on","args":{{"dropped_calls":{}}})",
                          microseconds(pe.facts.first_drop), pe.facts.dropped_calls));
}

}  // namespace

void write_trace(std::ostream& out, const Report& report) {
    out << R"({"displayTimeUnit":"ns","traceEvents":[)";
    TraceWriter trace(out);
    // Viewers take 0 for the idle task, and expect no id to be used twice, as on Linux.
    int hosts_named = 0;
    int tid = report.host_count + 1;
    for (std::size_t number = 0; number < report.pes.size(); ++number) {
        const Report::Pe& pe = report.pes[number];
        const int pid = pe.host_number + 1;
        if (pid > hosts_named) {
            trace.name("process", pid, ++hosts_named,
                       fmt::format("{} on {}", report.program, pe.host));
        }
        write_events(trace, pe, pid, tid);
        trace.name("thread", pid, tid++, fmt::format("PE {}", number));
        for (std::uint32_t thread = 1; thread < pe.facts.threads; ++thread) {
            trace.name("thread", pid, tid++, fmt::format("PE {}, thread {}", number, thread));
        }
        if (pe.phase_events.empty()) continue;
        for (const Event& phase : pe.phase_events) {
            trace.add("X", pid, tid,
                      fmt::format(R"("cat":"phase","ts":{},"dur":{},"name":{})",
                                  microseconds(phase.begin), microseconds(phase.length()),
                                  json_string(pe.phases[phase.site].name)));
        }
        trace.name("thread", pid, tid++, fmt::format("PE {}, phases", number));
    }
    out << "\n]}\n";
}

}  // namespace isomer::inspect::profile
