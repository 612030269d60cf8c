#include "tools/oshrun/hand_off/hand_off.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>

#include "base/error.hpp"
#include "base/launch_protocol.hpp"
#include "base/limits.hpp"
#include "bootstrap/fields.hpp"
#include "tools/oshrun/hand_off/relay.hpp"
#include "tools/oshrun/hand_off/remote_streams.hpp"
#include "tools/oshrun/hand_off/starter.hpp"
#include "tools/oshrun/hand_off/translation.hpp"
#include "tools/oshrun/output/output.hpp"
#include "tools/oshrun/process/outcome.hpp"

namespace isomer::oshrun {
namespace {

// For a launcher to end its PEs and daemons when told to. One that has hung is then killed.
constexpr std::chrono::seconds time_to_clean_up{10};
// After a dead link the launcher is already ending what it can reach.
constexpr std::chrono::seconds time_after_dead_link{4};

FileDescriptor file_with(std::string_view text) {
    FileDescriptor file(memfd_create("hosts", MFD_CLOEXEC));
    if (file) errno = write_all(file.get(), text);
    if (errno != 0) fail_with_errno("cannot pass the hosts to the launcher");
    return file;
}

pid_t start_launcher(const LauncherCommand& command, const Signals& signals,
                     const Output::Ends& output, FileDescriptor input) {
    const FileDescriptor hosts =
        command.host_file.empty() ? FileDescriptor() : file_with(command.host_file);
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0) fail_with_errno("cannot start the launcher");
    if (pid > 0) return pid;
    prctl(PR_SET_PDEATHSIG, SIGTERM);  // Unlike SIGKILL, this lets it end the PEs.
    if (getppid() != parent) _exit(EXIT_FAILURE);
    signals.restore();
    if (input) dup2(input.get(), STDIN_FILENO);
    if (output.out) dup2(output.out.get(), STDOUT_FILENO);
    dup2(output.err.get(), STDERR_FILENO);
    if (hosts) dup2(hosts.get(), LauncherCommand::host_file_descriptor);
    execv(command.words[0].c_str(), exec_array(command.words).data());
    const CannotRun failure(command.words[0], errno);  // Not thrown: our objects are the parent's.
    fmt::print(stderr, "oshrun: {}\n", failure.what());
    _exit(failure.status);
}

void forward_to_launcher(const signalfd_siginfo& info, pid_t launcher) {
    const auto signal = static_cast<int>(info.ssi_signo);
    // The terminal signals the launcher too, which takes a second Ctrl-C as "do not clean up".
    if (signal != SIGCHLD && info.ssi_code != SI_KERNEL) kill(launcher, signal);
    if (signal == SIGTSTP) {
        raise(SIGSTOP);
        kill(launcher, SIGCONT);
    }
}

// Open MPI and PRRTE leave theirs behind when they are interrupted twice, or killed.
void remove_session_folders(pid_t launcher) {
    std::error_code ignored;
    const std::filesystem::path temporary = std::filesystem::temp_directory_path(ignored);
    const auto remove_if_ours = [&](const std::filesystem::path& folder, const std::string& part) {
        struct stat status {};
        if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
            status.st_uid != geteuid())
            return;
        remove_all(part.empty() ? folder : folder / part, ignored);
        rmdir(folder.c_str());
    };
    const std::string name = this_host_name();
    for (const std::string& host : {name, name.substr(0, name.find('.'))}) {
        remove_if_ours(temporary / fmt::format("ompi.{}.{}", host, geteuid()),
                       fmt::format("pid.{}", launcher));
        for (const char* tool : {"prte", "prterun"})
            remove_if_ours(temporary / fmt::format("{}.{}.{}.{}", tool, host, launcher, geteuid()),
                           "");
    }
}

Carried choose_what_to_carry(const Job& job, const Launcher& launcher) {
    if (launcher.dialect == Launcher::Dialect::slurm) {
        // Its own forwarding is sound, except that it reads ahead, which takes nothing that could
        // be left from a terminal or /dev/null.
        struct stat input {};
        const bool may_be_left = fstat(STDIN_FILENO, &input) == 0 && !S_ISCHR(input.st_mode);
        return may_be_left && job.options.reader.value_or(0) >= 0 &&
                       !has_launcher_option(job.options, "input i")
                   ? Carried::input
                   : Carried::nothing;
    }
    constexpr std::size_t other_descriptors = 64;
    const std::size_t needed =
        2UL * job.options.pes().value_or(job.placement.pes()) + other_descriptors;
    bootstrap::make_room_for_connections(needed);
    if (limit_on(RLIMIT_NOFILE) >= needed) return Carried::everything;
    fmt::print(stderr,
               "oshrun: ulimit -n is below {}, so the launcher carries the output, and may tear or "
               "lose lines\n",
               needed);
    return Carried::nothing;
}

std::optional<bootstrap::Door> prepare_to_carry_streams(Job& job, const Launcher& launcher) {
    job.carried = choose_what_to_carry(job, launcher);
    if (job.carried == Carried::nothing) return {};
    // Like the launcher's own traffic, this is not confined to the PEs' devices.
    const bool stays_here = job.placement.is_on_this_host() && !job.placement.hosts.empty();
    bootstrap::Door door(stays_here ? bootstrap::Interfaces::loopback : bootstrap::Interfaces::all,
                         sizeof(StreamIntroduction));
    // By name, which keeps the ticket off the command line.
    const auto export_variable = [&](const char* name, const std::string& value) {
        setenv(name, value.c_str(), 1);
        job.environment.exported.emplace_back(name);
    };
    export_variable(job.carried == Carried::input ? input_variable : streams_variable,
                    fmt::format("{}:{}", job.options.reader.value_or(0), door.ticket().text()));
    if (Variables all = job.environment.merged();
        job.carried == Carried::everything && !all["PATH"].empty())
        export_variable(path_variable, all["PATH"]);
    return door;
}

class HandOff {
public:
    HandOff(const Job& job, const Launcher& launcher, std::optional<bootstrap::Door> door)
        : job_(job),
          door_(std::move(door)),
          tags_(needs_tags(job) ? std::optional(launcher.dialect) : std::nullopt),
          destination_(job.options, job.options.pes().value_or(job.placement.pes())) {}

    int run(const LauncherCommand& command) {
        const pid_t pid = start_launcher(command, signals_, connect(), withhold_input());
        if (door_) output_.attend(*door_, std::bind_front(&HandOff::welcome, this));
        output_.start();
        const int status = await(pid);
        signals_.restore();  // The reader of our output may keep us waiting.
        output_.finish();
        input_.reset();
        launchers_input_.reset();
        remove_session_folders(pid);
        out_.flush();
        err_.flush();

        if (notices_.dead_link) return EXIT_FAILURE;
        if (!ending_ && destination_.error() != 0) ending_ = output_failed(destination_.error());
        if (!ending_) {
            if (notices_.clean_exit) return EXIT_SUCCESS;
            return WIFSIGNALED(status) ? status_for_signal(WTERMSIG(status)) : WEXITSTATUS(status);
        }
        if (!ending_->message.empty()) destination_.report(ending_->message);
        return ending_->status;
    }

private:
    Output::Ends connect() {
        const auto through = [&](int stream, Relay& relay) {
            return output_.connect(stream, [&relay](std::string_view text) { relay.take(text); });
        };
        // srun takes no notice when a write fails, but may need a terminal for --pty.
        const bool is_direct =
            !tags_ && job_.carried != Carried::everything && isatty(STDOUT_FILENO) != 0;
        return {is_direct ? FileDescriptor() : through(STDOUT_FILENO, out_),
                through(STDERR_FILENO, err_)};
    }

    // What the launcher reads in place of our input, if we carry that.
    FileDescriptor withhold_input() {
        if (!door_) return {};
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
            fail_with_errno("cannot start the launcher");
        to_launcher_ = bootstrap::Socket::adopt(ends[0]);
        return FileDescriptor(ends[1]);
    }

    void welcome(bootstrap::Socket socket, std::string_view introduction) {
        const auto who = bootstrap::from_bytes<StreamIntroduction>(introduction);
        if (who.stream == STDIN_FILENO)
            return void(input_.emplace(std::move(socket), InputFeeder::To::pe));
        Relay& relay = who.stream == STDOUT_FILENO ? out_ : err_;
        output_.connect(socket, who.stream, [&relay, who](std::string_view text) {
            relay.pass_on(who.pe, std::string(text));
        });
    }

    // Gives the launcher's wait status.
    int await(pid_t pid) {
        const auto limit = job_.environment.time_limit;
        Clock::time_point deadline = limit ? Clock::now() + *limit : never;
        bool is_ending = false;
        const auto allow = [&](std::chrono::seconds time) {
            if (!std::exchange(is_ending, true)) deadline = Clock::now() + time;
        };
        int status = 0;
        while (waitpid(pid, &status, WNOHANG) == 0) {
            if (is_ending && Clock::now() >= deadline) {
                kill(pid, SIGKILL);
                deadline = never;
            } else if (!is_ending && (Clock::now() >= deadline || destination_.error() != 0)) {
                kill(pid, SIGTERM);
                ending_ = destination_.error() != 0 ? output_failed(destination_.error())
                                                    : timed_out(*job_.options.timeout);
                allow(time_to_clean_up);
            }
            std::array<pollfd, 3> sources = {{{signals_.descriptor(), POLLIN, 0},
                                              {notices_.doorbell.descriptor(), POLLIN, 0},
                                              {output_.doorbell().descriptor(), POLLIN, 0}}};
            poll_until(sources, deadline);
            notices_.doorbell.reset();
            output_.doorbell().reset();
            if (notices_.dead_link) allow(time_after_dead_link);
            if (notices_.no_connection && to_launcher_)
                launchers_input_.emplace(std::move(to_launcher_), InputFeeder::To::launcher);
            while (const auto info = signals_.next()) {
                forward_to_launcher(*info, pid);
                if (asks_to_end(static_cast<int>(info->ssi_signo))) allow(time_to_clean_up);
            }
        }
        return status;
    }

    const Job& job_;
    std::optional<bootstrap::Door> door_;
    std::optional<InputFeeder> input_;
    bootstrap::Socket to_launcher_;
    std::optional<InputFeeder> launchers_input_;
    Signals signals_;
    std::optional<Launcher::Dialect> tags_;
    Destination destination_;
    Notices notices_;
    Relay out_{STDOUT_FILENO, tags_, destination_, notices_};
    Relay err_{STDERR_FILENO, tags_, destination_, notices_};
    Output output_{destination_, false};
    std::optional<Outcome> ending_;
};

void refuse_debugger(int pe) {
    fail(
        "--gdb needs every PE on this host, because launchers pass on no terminal: use --stdin {0} "
        "-x SHMEM_LINK_TIMEOUT=off, and give PE {0} its own \"-n 1 gdb --args PROGRAM\" between "
        "colons",
        pe);
}

}  // namespace

int hand_off(Job job, const Launcher& launcher) {
    const Options& options = job.options;
    if (const int pes = options.pes().value_or(job.placement.pes())) check_pe_numbers(options, pes);
    if (options.debugged) refuse_debugger(*options.debugged);
    if (options.dry_run) {
        const auto [words, hosts] = translate(job, launcher);
        print_output(hosts.empty()
                         ? shell_line(words) + "\n"
                         : fmt::format("{} {}<<'END OF HOSTS'\n{}END OF HOSTS\n", shell_line(words),
                                       LauncherCommand::host_file_descriptor, hosts));
        return EXIT_SUCCESS;
    }
    job.environment.assigned[launch_protocol::wants_notices_variable] = "1";
    std::optional<bootstrap::Door> door = prepare_to_carry_streams(job, launcher);
    const LauncherCommand command = translate(job, launcher);
    return HandOff(job, launcher, std::move(door)).run(command);
}

}  // namespace isomer::oshrun
