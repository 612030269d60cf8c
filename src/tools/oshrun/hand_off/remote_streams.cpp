#include "tools/oshrun/hand_off/remote_streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>

#include "base/error.hpp"
#include "base/launch_protocol.hpp"
#include "base/threads.hpp"
#include "bootstrap/fields.hpp"
#include "tools/oshrun/output/output.hpp"

namespace isomer::oshrun {
namespace {

using bootstrap::Socket;

// Input goes in pieces that fit a pipe. Each is answered with the number of its bytes that were
// read.
constexpr std::size_t largest_piece = 65536;

std::string read_piece(FunctionRef<ssize_t(char*, std::size_t)> read_into) {
    std::string piece(largest_piece, '\0');
    piece.resize(std::max<ssize_t>(read_into(piece.data(), piece.size()), 0));
    return piece;
}

std::string read_from(int descriptor, std::size_t most = largest_piece) {
    return read_piece([&](char* to, std::size_t) { return read(descriptor, to, most); });
}

// Nothing if standard input, like a terminal, cannot be read without taking from it.
std::optional<std::string> peek_at_input(const Pipe& spare) {
    ssize_t size = 0;
    std::string piece = read_piece([&](char* to, std::size_t most) {
        if (const off_t at = lseek(STDIN_FILENO, 0, SEEK_CUR); at >= 0)
            return size = pread(STDIN_FILENO, to, most, at);
        if ((size = tee(STDIN_FILENO, spare.writer.get(), most, 0)) > 0)
            return read(spare.reader.get(), to, most);
        return size == 0 ? size : size = recv(STDIN_FILENO, to, most, MSG_PEEK);
    });
    return size >= 0 ? std::optional(piece) : std::nullopt;
}

// Returns once oshrun has it all, so that the launcher cannot end the job first. `pe` becomes
// readable as the PE exits. Its children, such as a tee, may finish writing, but not hold the job.
void send_output(FileDescriptor from, const Socket& to, const FileDescriptor& pe) {
    constexpr std::chrono::seconds time_for_children{1};
    std::array<pollfd, 3> ready = {
        {{from.get(), POLLIN, 0}, {to.get(), POLLIN, 0}, {pe.get(), POLLIN, 0}}};
    Clock::time_point deadline = never;
    for (std::size_t late = 0; late < Output::largest_backlog;) {
        poll_until(ready, deadline);
        if (ready[2].revents != 0) {
            ready[2].fd = -1;
            deadline = Clock::now() + time_for_children;
        }
        const bool is_late = Clock::now() >= deadline;
        if (ready[1].revents != 0 || (is_late && ready[0].revents == 0)) break;
        if (ready[0].revents == 0) continue;
        const std::string piece = read_from(from.get());
        if (piece.empty() || !to.send(piece)) break;
        if (is_late) late += piece.size();
    }
    from = {};
    shutdown(to.get(), SHUT_WR);
    to.receive(1);
}

void receive_input(const Socket& from, FileDescriptor to, const std::atomic<bool>& has_ended) {
    for (int unread = 0; unread == 0;) {
        const std::optional<std::string> piece = from.receive_field();
        if (!piece || piece->empty() || write_all(to.get(), *piece) != 0) return;
        // No event says that a pipe has become empty.
        constexpr long longest_nap = 50'000'000;
        pollfd closed = {to.get(), 0, 0};
        bool is_last_look = false;
        for (timespec nap = {0, 50'000};
             ioctl(to.get(), FIONREAD, &unread) == 0 && unread > 0 && !is_last_look;
             nap.tv_nsec = std::min(nap.tv_nsec * 5 / 4, longest_nap))
            is_last_look = ppoll(&closed, 1, &nap, nullptr) > 0 || has_ended;
        from.send(bootstrap::bytes_of(piece->size() - unread));
    }
}

// Outlives the signals that end the PE, to pass on its last words. It holds the launcher's own
// streams open, which keeps the launcher waiting for it.
[[noreturn]] void serve(std::array<Socket, 3> sockets, std::array<Pipe, 3> pipes,
                        const FileDescriptor& pe) {
    setsid();
    signal(SIGPIPE, SIG_IGN);
    pipes[0].reader = {};
    pipes[1].writer = {};
    pipes[2].writer = {};
    std::atomic<bool> has_ended = false;
    std::thread input([&] { receive_input(sockets[0], std::move(pipes[0].writer), has_ended); });
    std::thread errors([&] { send_output(std::move(pipes[2].reader), sockets[2], pe); });
    send_output(std::move(pipes[1].reader), sockets[1], pe);
    errors.join();
    has_ended = true;
    shutdown(sockets[0].get(), SHUT_RD);
    input.join();
    _exit(EXIT_SUCCESS);
}

// A firewall may admit only srun's own ports.
void receive_input_from_launcher(FileDescriptor to) {
    write_all(STDERR_FILENO, launch_protocol::no_connection_notice);
    for (std::string piece; !(piece = read_from(STDIN_FILENO)).empty();) {
        if (write_all(to.get(), piece) != 0) return;
    }
}

[[noreturn]] void end_as(int wait_status) {
    if (WIFSIGNALED(wait_status)) {
        prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the PE's.
        signal(WTERMSIG(wait_status), SIG_DFL);
        raise(WTERMSIG(wait_status));
        sigset_t only{};
        sigaddset(&only, WTERMSIG(wait_status));
        pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    }
    _exit(WEXITSTATUS(wait_status));
}

// What a variable of oshrun's tells a starter.
struct Invitation {
    bool reads;
    bootstrap::Ticket ticket;

    static std::optional<Invitation> take(const char* variable, int pe) {
        const char* value = std::getenv(variable);
        if (value == nullptr) return {};
        const Words parts = split(value, ":");
        unsetenv(variable);
        return Invitation{parts.at(0) == std::to_string(pe),
                          bootstrap::Ticket::from_text(parts.at(1))};
    }

    Socket connect(int pe, int stream) const {
        return ticket.enter(bootstrap::bytes_of(StreamIntroduction{pe, stream}));
    }
};

// The PE does not wait for the connection, which it may never need.
[[noreturn]] void serve_input(pid_t child, FunctionRef<Socket()> connect, FileDescriptor to) {
    Socket from;
    std::atomic<bool> is_connected = false;
    std::atomic<bool> has_ended = false;
    std::thread input([&] {
        try {
            from = connect();
        } catch (const Error&) {
            return receive_input_from_launcher(std::move(to));
        }
        is_connected = true;
        receive_input(from, std::move(to), has_ended);
    });
    int status = 0;
    waitpid(child, &status, 0);
    has_ended = true;
    if (is_connected) {
        shutdown(from.get(), SHUT_RD);
        input.join();
    }
    end_as(status);
}

}  // namespace

// Slurm kills what a task leaves behind, which could then not say how much the PE had read. Its
// signals go to every process of a task.
void connect_input(int pe) {
    const std::optional<Invitation> invitation = Invitation::take(input_variable, pe);
    if (!invitation || !invitation->reads) return;
    Pipe input = open_pipe();
    const SignalsBlocked in_the_parent;
    const pid_t child = fork();
    if (child < 0) fail_with_errno(fmt::format("cannot start PE {}", pe));
    if (child > 0) {
        input.reader = {};
        serve_input(
            child, [&] { return invitation->connect(pe, STDIN_FILENO); }, std::move(input.writer));
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(input.reader.get(), STDIN_FILENO);
}

void connect_streams(int pe) {
    const std::optional<Invitation> invitation = Invitation::take(streams_variable, pe);
    if (!invitation) return;
    std::array<Pipe, 3> pipes = {open_pipe(), open_terminal(), open_pipe()};
    Pipe failure = open_pipe();
    const FileDescriptor this_pe(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));

    // Twice, so that the PE has no child that it did not start.
    const pid_t child = fork();
    const pid_t server = child == 0 ? fork() : child;
    if (child == 0 && server != 0) _exit(server > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    if (child == 0) {
        std::array<Socket, 3> sockets;
        try {
            for (int stream = invitation->reads ? 0 : 1; stream < 3; ++stream)
                sockets[stream] = invitation->connect(pe, stream);
        } catch (const std::exception& error) {
            write_all(failure.writer.get(), error.what());
            _exit(EXIT_FAILURE);
        }
        failure = {};
        serve(std::move(sockets), std::move(pipes), this_pe);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        fail("PE {} cannot start the process that passes its output on: see ulimit -u", pe);
    failure.writer = {};
    if (const std::string why = read_from(failure.reader.get()); !why.empty())
        fail("PE {} cannot send its output to oshrun ({})", pe, why);
    dup2(pipes[0].reader.get(), STDIN_FILENO);
    dup2(pipes[1].writer.get(), STDOUT_FILENO);
    dup2(pipes[2].writer.get(), STDERR_FILENO);
}

InputFeeder::~InputFeeder() {
    shutdown(reader_.get(), SHUT_RD);
    thread_.join();
}

void InputFeeder::feed(To to) const try {
    const Pipe spare = open_pipe();
    std::array<pollfd, 2> ready = {{{STDIN_FILENO, POLLIN, 0}, {reader_.get(), POLLIN, 0}}};
    while (TEMP_FAILURE_RETRY(poll(ready.data(), ready.size(), -1)) > 0 && ready[1].revents == 0) {
        // In the background, reading the terminal would stop oshrun.
        if (const pid_t owner = tcgetpgrp(STDIN_FILENO); owner > 0 && owner != getpgrp()) {
            poll(&ready[1], 1, 200);
            continue;
        }
        if (to == To::launcher) {
            const std::string piece = read_from(STDIN_FILENO);
            if (!piece.empty() && reader_.send(piece)) continue;
            return void(shutdown(reader_.get(), SHUT_WR));
        }
        const std::optional<std::string> seen = peek_at_input(spare);
        const std::string piece = seen ? *seen : read_from(STDIN_FILENO);
        if (!reader_.send(bootstrap::as_field(piece)) || piece.empty()) return;
        const std::optional<std::string> answer = reader_.receive(sizeof(std::size_t));
        const std::size_t taken = answer ? bootstrap::from_bytes<std::size_t>(*answer) : 0;
        if (seen && taken > 0) read_from(STDIN_FILENO, std::min(taken, piece.size()));
        if (taken < piece.size()) return;
    }
} catch (const Error& error) {
    fmt::print(stderr, "oshrun: cannot pass its input on: {}\n", error.what());
    shutdown(reader_.get(), SHUT_WR);
}

}  // namespace isomer::oshrun
