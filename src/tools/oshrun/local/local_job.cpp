#include "tools/oshrun/local/local_job.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "tools/oshrun/local/job_monitor.hpp"

namespace isomer::oshrun {
namespace {

using namespace std::chrono_literals;

// For PEs that handle a forwarded SIGINT or SIGTERM, say to save their state.
constexpr auto time_to_handle_signal = 2s;
// For the children of PEs that have all exited, such as a tee, to finish writing.
constexpr auto time_to_drain = 200ms;

// The file of each program, and then gdb's if it is needed.
std::vector<std::filesystem::path> find_all(const Options& options) {
    std::vector<std::filesystem::path> files;
    for (const Program& program : options.programs) {
        files.push_back(find_program_to_run(program.command[0]));
    }
    if (options.debugged) files.push_back(find_program_to_run("gdb"));
    return files;
}

class LocalJob {
public:
    LocalJob(int pes, const Options& options, const Topology& topology)
        : options_(options),
          programs_(find_all(options)),
          processes_(pes, signals_),
          destination_(options, pes),
          output_(destination_, pes == 1),
          server_(PmixServer::start(pes, topology)),
          monitor_(pes, server_),
          debugging_(options.debugged.has_value()) {}

    void start(int pe, Variables variables, const CpuSet& cpus) {
        server_.add_client_variables(pe, variables);
        const std::size_t index = options_.program_of(pe);
        PeStart how = {programs_[index],
                       options_.programs[index].command,
                       to_entries(variables),
                       cpus.to_mask(),
                       pe == options_.debugged.value_or(options_.reader.value_or(0)),
                       {}};
        if (pe == options_.debugged) {
            how.command[0] = std::exchange(how.program, programs_.back());
            how.command.insert(how.command.begin(), {"gdb", "--quiet", "--args"});
        } else {
            how.output = output_.connect(pe);
        }
        processes_.start(pe, how);
    }

    int supervise(Clock::time_point deadline, const Outcome& too_late) {
        output_.start();
        while (processes_.any_running()) {
            const Clock::time_point now = Clock::now();
            if (now >= deadline) monitor_.end_job(too_late);
            const Clock::time_point next_review = monitor_.review(now);
            if (monitor_.ending()) break;
            await_events(std::min(deadline, next_review));
        }
        if (const auto& ending = monitor_.ending()) {
            await_debugger(ending->message);
            await_exits(ending->time_to_leave);
            processes_.send(ending->signal);
            await_exits(ending->time_before_kill);
        } else {
            const Clock::time_point limit = Clock::now() + time_to_drain;
            while (!output_.is_drained() && Clock::now() < limit) await_events(limit);
        }
        return conclude();
    }

private:
    // The PEs stay as they are, to be looked at.
    void await_debugger(const std::string& message) {
        if (!debugging_) return;
        if (!message.empty()) fmt::print(stderr, "{}\n", message);
        fmt::print(stderr, "oshrun: the job will end when gdb does\n");
        has_reported_ = true;
        while (debugging_) await_events(never);
    }

    void await_exits(std::chrono::milliseconds duration) {
        const Clock::time_point limit = Clock::now() + duration;
        while (processes_.any_running() && Clock::now() < limit) await_events(limit);
    }

    void await_events(Clock::time_point limit) {
        std::array<pollfd, 3> sources = {{{signals_.descriptor(), POLLIN, 0},
                                          {server_.doorbell().descriptor(), POLLIN, 0},
                                          {output_.doorbell().descriptor(), POLLIN, 0}}};
        poll_until(sources, limit);
        while (const auto info = signals_.next()) forward(*info);
        output_.doorbell().reset();
        if (destination_.error() != 0) monitor_.end_job(output_failed(destination_.error()));
        note_pes();
    }

    // Causes go before their effects: what a PE told the server before its exit, and a PE's death
    // before a peer's report that it has lost the connection.
    void note_pes() {
        const auto is_error = [](const ClientEvent& event) { return event.is_error(); };
        std::vector<Exit> exits = processes_.collect_exits();
        std::vector<ClientEvent> events = server_.take_events();
        if (!monitor_.ending() && std::ranges::any_of(events, is_error)) {
            std::ranges::copy(processes_.collect_exits_under_way(), std::back_inserter(exits));
            std::ranges::copy(server_.take_events(), std::back_inserter(events));
        }
        for (const ClientEvent& event : events) {
            if (!is_error(event)) monitor_.note(event);
        }
        for (const Exit& exit : exits) {
            if (exit.pe == options_.debugged) debugging_ = false;
            monitor_.note(exit);
        }
        for (const ClientEvent& event : events) {
            if (is_error(event)) monitor_.note(event);
        }
    }

    void forward(const signalfd_siginfo& info) {
        const auto signal = static_cast<int>(info.ssi_signo);
        if (signal == SIGCHLD) return;
        if (signal == SIGINT && info.ssi_code == SI_KERNEL && debugging_) return;  // gdb's Ctrl-C.
        if (asks_to_end(signal)) {
            debugging_ = false;
            if (monitor_.ending()) return processes_.send(SIGKILL);
            return monitor_.end_job({status_for_signal(signal),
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
        if (destination_.error() != 0) monitor_.end_job(output_failed(destination_.error()));
        const Outcome outcome = monitor_.outcome();
        if (!outcome.message.empty() && !has_reported_) destination_.report(outcome.message);
        return outcome.status;
    }

    const Options& options_;
    std::vector<std::filesystem::path> programs_;
    Signals signals_;
    Processes processes_;
    Destination destination_;
    Output output_;
    PmixServer& server_;
    JobMonitor monitor_;
    bool debugging_;
    bool has_reported_ = false;
};

void show(const Job& job, int pes) {
    for (const Program& program : job.options.programs) {
        Words line = to_entries(job.environment.assigned);
        if (!line.empty()) line.insert(line.begin(), "env");
        append(line, program.command);
        const int count = program.pes.value_or(pes);
        print_output(fmt::format("# {} {} on this host\n{}\n", count, count == 1 ? "PE" : "PEs",
                                 shell_line(line)));
    }
}

}  // namespace

int run_locally(const Job& job) {
    const Clock::time_point started = Clock::now();
    const auto& [options, allocation, placement, environment, carried] = job;
    const Topology topology;
    const int pes = placement.hosts.empty()
                        ? options.pes().value_or(topology.room_for(options.binding))
                        : placement.pes();
    check_pe_numbers(options, pes);
    const auto cpus_of = [&](int pe) {
        return topology.cpus_of({pe, pe, pes}, job.options.binding);
    };
    // A mapping may be refused, which must happen before anything starts.
    for (int pe = 0; pe < pes && (options.report_bindings || options.binding.is_mapped()); ++pe) {
        const CpuSet cpus = cpus_of(pe);
        if (options.report_bindings) report_binding(pe, cpus);
    }
    if (options.dry_run) {
        show(job, pes);
        return EXIT_SUCCESS;
    }

    LocalJob local(pes, options, topology);
    const Variables variables = environment.merged();
    for (int pe = 0; pe < pes; ++pe) local.start(pe, variables, cpus_of(pe));
    if (!environment.time_limit) return local.supervise(never, {});
    return local.supervise(started + *environment.time_limit, timed_out(*options.timeout));
}

}  // namespace isomer::oshrun
