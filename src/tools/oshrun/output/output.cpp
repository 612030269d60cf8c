#include "tools/oshrun/output/output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"

namespace isomer::oshrun {
namespace {

// On a terminal, an unfinished line that has waited this long may be a prompt.
constexpr std::chrono::milliseconds prompt_delay{200};

// For what is still on its way from other hosts when the job ends.
constexpr std::chrono::seconds time_to_arrive{2};

}  // namespace

Pipe open_terminal() {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    FileDescriptor master(posix_openpt(flags));
    if (!master || unlockpt(master.get()) != 0) return open_pipe();
    FileDescriptor slave(ioctl(master.get(), TIOCGPTPEER, flags));
    termios mode{};
    if (!slave || tcgetattr(slave.get(), &mode) != 0) return open_pipe();
    cfmakeraw(&mode);
    tcsetattr(slave.get(), TCSANOW, &mode);
    return {std::move(master), std::move(slave)};
}

Output::Ends Output::connect(int pe) {
    const auto reader = [this, pe](int stream) {
        return [this, pe, stream](std::string_view text) { destination_.write(pe, stream, text); };
    };
    return {add(open_terminal(), STDOUT_FILENO, reader(STDOUT_FILENO)),
            connect(STDERR_FILENO, reader(STDERR_FILENO))};
}

FileDescriptor Output::connect(int stream, Reader reader) {
    return add(open_pipe(), stream, std::move(reader));
}

void Output::connect(const bootstrap::Socket& socket, int stream, Reader reader) {
    FileDescriptor copy(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
    if (!copy) fail_with_errno("cannot take a PE's output");
    add({std::move(copy), {}}, stream, std::move(reader));
    sources_.back().is_remote = true;
}

FileDescriptor Output::add(Pipe pipe, int stream, Reader reader) {
    fcntl(pipe.reader.get(), F_SETFL, O_NONBLOCK);
    sources_.push_back(
        {std::move(pipe.reader), std::move(reader), destination_.is_terminal(stream)});
    return std::move(pipe.writer);
}

void Output::start() { thread_ = std::thread(&Output::forward, this); }

void Output::finish() {
    stop_.ring();
    if (thread_.joinable()) thread_.join();
}

void Output::forward() {
    std::vector<pollfd> ready;
    while (!sources_.empty()) {
        ready.clear();
        for (const Source& source : sources_) ready.push_back({source.descriptor.get(), POLLIN, 0});
        if (door_ != nullptr) door_->watch(ready);
        ready.push_back({stop_.descriptor(), POLLIN, 0});
        poll_until(ready, std::ranges::min_element(sources_, {}, &Source::show_at)->show_at);
        if (ready.back().revents != 0) break;
        const Clock::time_point now = Clock::now();
        for (std::size_t i = 0; i < sources_.size(); ++i) {
            if (ready[i].revents != 0) read_some(sources_[i]);
            if (sources_[i].show_at <= now) show_unfinished(sources_[i]);
        }
        if (std::any_of(ready.begin() + std::ssize(sources_), ready.end(),
                        std::mem_fn(&pollfd::revents)))
            admit();
        std::erase_if(sources_, [](const Source& source) { return !source.descriptor; });
        if (destination_.error() != 0) changed_.ring();
    }
    Clock::duration patience = time_to_arrive;
    for (Source& source : sources_) drain(source, patience);
    drained_ = true;
    changed_.ring();
}

// The PEs that are then turned away fail, and so end the job.
void Output::admit() try { door_->admit(welcome_); } catch (const Error& error) {
    destination_.report(fmt::format("oshrun: {}", error.what()));
    door_->close();
}

void Output::drain(Source& source, Clock::duration& patience) {
    const std::size_t most = largest_backlog * (source.is_remote ? 64 : 1);
    for (std::size_t total = 0, size = 1; size > 0 && total < most && source.descriptor;
         total += size) {
        if (source.is_remote) {
            pollfd ready = {source.descriptor.get(), POLLIN, 0};
            const Clock::time_point start = Clock::now();
            poll_until({&ready, 1}, start + patience);
            patience -= std::min(patience, Clock::now() - start);
        }
        size = read_some(source);
    }
    show_unfinished(source);
}

std::size_t Output::read_some(Source& source) {
    std::array<char, 65536> buffer;
    const ssize_t size = read(source.descriptor.get(), buffer.data(), buffer.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (size <= 0) {  // A terminal reports its end as EIO.
        show_unfinished(source);
        source.descriptor = {};
        return 0;
    }
    std::string_view text(buffer.data(), size);
    if (const auto newline = text.rfind('\n'); newline != std::string_view::npos) {
        source.unfinished += text.substr(0, newline + 1);
        text.remove_prefix(newline + 1);
        show_unfinished(source);
    }
    source.unfinished += text;
    if (single_writer_ || source.unfinished.size() > longest_line) {
        show_unfinished(source);
    } else if (!text.empty() && source.for_terminal && source.show_at == never) {
        source.show_at = Clock::now() + prompt_delay;
    }
    return size;
}

void Output::show_unfinished(Source& source) {
    source.reader(std::exchange(source.unfinished, {}));
    source.show_at = never;
}

}  // namespace isomer::oshrun
