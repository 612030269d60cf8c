#include "tools/oshrun/local_job.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "tools/oshrun/referee.hpp"

namespace isomer::oshrun {
namespace {

using namespace std::chrono_literals;

// For PEs that handle a forwarded SIGINT or SIGTERM, say to save their state.
constexpr auto time_to_handle_signal = 2s;
// For the children of PEs that have all exited, such as a tee, to finish writing.
constexpr auto time_to_drain = 200ms;

Verdict output_failed(int error) {
    if (error == EPIPE) return {status_for_signal(SIGPIPE)};  // As quiet as any other filter.
    return {EXIT_FAILURE, fmt::format("oshrun: cannot write the job's output: {}",
                                      std::generic_category().message(error))};
}

class LocalJob {
public:
    LocalJob(int pes, const Options& options, const Topology& topology)
        : output_(pes, options.tag_output),
          processes_(pes, options.command, signals_),
          server_(PmixServer::start(pes, topology)),
          referee_(pes, server_) {}

    void start(int pe, Variables variables, const CpuSet& cpus) {
        server_.add_client_variables(pe, variables);
        processes_.start(pe, to_entries(variables), cpus.to_mask(), output_.connect(pe));
    }

    int supervise(Clock::time_point deadline, const Verdict& too_late) {
        output_.start();
        while (processes_.any_running()) {
            const Clock::time_point now = Clock::now();
            if (now >= deadline) referee_.end_job(too_late);
            const Clock::time_point next_review = referee_.review(now);
            if (referee_.ending()) break;
            await_news(std::min(deadline, next_review));
        }
        if (const auto& ending = referee_.ending()) {
            await_exits(ending->time_to_leave);
            processes_.send(ending->signal);
            await_exits(ending->time_to_obey);
        } else {
            const Clock::time_point limit = Clock::now() + time_to_drain;
            while (!output_.is_drained() && Clock::now() < limit) await_news(limit);
        }
        return conclude();
    }

private:
    void await_exits(std::chrono::milliseconds duration) {
        const Clock::time_point limit = Clock::now() + duration;
        while (processes_.any_running() && Clock::now() < limit) await_news(limit);
    }

    void await_news(Clock::time_point limit) {
        std::array<pollfd, 3> sources = {{{signals_.descriptor(), POLLIN, 0},
                                          {server_.doorbell().descriptor(), POLLIN, 0},
                                          {output_.doorbell().descriptor(), POLLIN, 0}}};
        poll_until(sources, limit);
        while (const auto info = signals_.next()) forward(static_cast<int>(info->ssi_signo));
        output_.doorbell().reset();
        if (output_.error() != 0) referee_.end_job(output_failed(output_.error()));
        note_pes();
    }

    // Causes go before their effects: what a PE told the server before its exit, and a PE's death
    // before a peer's report that it has lost the connection.
    void note_pes() {
        const auto is_report = [](const ClientEvent& event) { return event.is_report(); };
        std::vector<Exit> exits = processes_.collect_exits();
        std::vector<ClientEvent> events = server_.take_events();
        if (!referee_.ending() && std::ranges::any_of(events, is_report)) {
            std::ranges::copy(processes_.collect_exits_under_way(), std::back_inserter(exits));
            std::ranges::copy(server_.take_events(), std::back_inserter(events));
        }
        for (const ClientEvent& event : events) {
            if (!is_report(event)) referee_.note(event);
        }
        for (const Exit& exit : exits) referee_.note(exit);
        for (const ClientEvent& event : events) {
            if (is_report(event)) referee_.note(event);
        }
    }

    void forward(int signal) {
        if (signal == SIGCHLD) return;
        if (asks_to_end(signal)) {
            if (referee_.ending()) return processes_.send(SIGKILL);
            return referee_.end_job({status_for_signal(signal),
                                     "oshrun: the job was ended by " + describe_signal(signal), 0ms,
                                     signal, time_to_handle_signal});
        }
        processes_.send(signal);
        if (signal == SIGTSTP) {
            raise(SIGSTOP);
            processes_.send(SIGCONT);
        }
    }

    int conclude() {
        processes_.kill_all();
        signals_.restore();  // The reader of our output may keep us waiting.
        output_.finish();
        if (output_.error() != 0) referee_.end_job(output_failed(output_.error()));
        const Verdict outcome = referee_.outcome();
        if (!outcome.message.empty()) output_.report(outcome.message);
        return outcome.status;
    }

    Signals signals_;
    Output output_;
    Processes processes_;
    PmixServer& server_;
    Referee referee_;
};

}  // namespace

int run_locally(const Options& options, const JobEnvironment& environment) {
    const Clock::time_point started = Clock::now();
    const Topology topology;
    const int pes =
        options.pes.value_or(options.hosts.empty() ? topology.cores() : total_slots(options.hosts));
    const auto cpus_of = [&](int pe) { return topology.cpus_of(pe, pes, options.bind_to); };
    const auto report_bindings = [&] {
        for (int pe = 0; options.report_bindings && pe < pes; ++pe) {
            fmt::print(stderr, "oshrun: PE {} runs on CPUs {}\n", pe, cpus_of(pe).to_string());
        }
    };
    if (options.dry_run) {
        report_bindings();
        Words line = to_entries(environment.assigned);
        if (!line.empty()) line.insert(line.begin(), "env");
        append(line, options.command);
        print_output(fmt::format("# {} {} on this host\n{}\n", pes, pes == 1 ? "PE" : "PEs",
                                 shell_line(line)));
        return EXIT_SUCCESS;
    }

    LocalJob job(pes, options, topology);
    report_bindings();
    const Variables variables = environment.merged();
    for (int pe = 0; pe < pes; ++pe) job.start(pe, variables, cpus_of(pe));
    if (!environment.time_limit) return job.supervise(never, {});
    return job.supervise(started + *environment.time_limit, timed_out(*options.timeout));
}

}  // namespace isomer::oshrun
