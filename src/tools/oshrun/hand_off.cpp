#include "tools/oshrun/hand_off.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

#include "base/error.hpp"
#include "base/launch_protocol.hpp"
#include "tools/oshrun/error_relay.hpp"
#include "tools/oshrun/referee.hpp"
#include "tools/oshrun/translation.hpp"

namespace isomer::oshrun {
namespace {

// For a launcher to end its PEs and daemons when told to. One that has hung is then killed.
constexpr std::chrono::seconds time_to_clean_up{10};
// After a dead link the launcher is already ending what it can reach.
constexpr std::chrono::seconds time_after_dead_link{4};

pid_t start(const Words& command, const Signals& signals, int error_output) {
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid < 0) fail_with_errno("cannot start the launcher");
    if (pid > 0) return pid;
    prctl(PR_SET_PDEATHSIG, SIGTERM);  // Unlike SIGKILL, this lets it end the PEs.
    if (getppid() != parent) _exit(EXIT_FAILURE);
    signals.restore();
    dup2(error_output, STDERR_FILENO);
    execv(command[0].c_str(), exec_array(command).data());
    throw CannotRun(command[0], errno);
}

void forward(const signalfd_siginfo& info, pid_t launcher) {
    const auto signal = static_cast<int>(info.ssi_signo);
    // The terminal signals the launcher too, which takes a second Ctrl-C as "do not clean up".
    if (signal != SIGCHLD && info.ssi_code != SI_KERNEL) kill(launcher, signal);
    if (signal == SIGTSTP) {
        raise(SIGSTOP);
        kill(launcher, SIGCONT);
    }
}

}  // namespace

int hand_off(const Options& options, JobEnvironment environment, const Launcher& launcher) {
    if (!options.dry_run) environment.assigned[launch_protocol::wants_notices_variable] = "1";
    const Words command = translate(options, environment, launcher);
    if (options.dry_run) {
        print_output(shell_line(command) + "\n");
        return EXIT_SUCCESS;
    }

    Signals signals;
    ErrorRelay errors;
    const pid_t pid = start(command, signals, errors.launcher_end());
    Clock::time_point deadline =
        environment.time_limit ? Clock::now() + *environment.time_limit : never;
    std::optional<Verdict> ending;
    bool told_to_end = false;
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (Clock::now() >= deadline) {
            kill(pid, told_to_end ? SIGKILL : SIGTERM);
            if (!std::exchange(told_to_end, true)) ending = timed_out(*options.timeout);
            deadline = Clock::now() + time_to_clean_up;
        }
        std::array<pollfd, 2> sources = {
            {{signals.descriptor(), POLLIN, 0}, {errors.source(), POLLIN, 0}}};
        poll_until(sources, deadline);
        errors.relay();
        if (errors.saw_dead_link() && !std::exchange(told_to_end, true)) {
            deadline = Clock::now() + time_after_dead_link;
        }
        while (const auto info = signals.next()) {
            forward(*info, pid);
            if (asks_to_end(static_cast<int>(info->ssi_signo)) &&
                !std::exchange(told_to_end, true)) {
                deadline = Clock::now() + time_to_clean_up;
            }
        }
    }
    errors.relay();
    if (errors.saw_dead_link()) return EXIT_FAILURE;
    if (errors.saw_clean_exit()) return EXIT_SUCCESS;
    if (ending) {
        fmt::print(stderr, "{}\n", ending->message);
        return ending->status;
    }
    return WIFSIGNALED(status) ? status_for_signal(WTERMSIG(status)) : WEXITSTATUS(status);
}

}  // namespace isomer::oshrun
