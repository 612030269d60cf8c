#include "tools/oshrun/output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"

namespace isomer::oshrun {
namespace {

// A longer line is forwarded in pieces.
constexpr std::size_t longest_line = 16 << 20;
// On a terminal, an unfinished line that has waited this long may be a prompt.
constexpr std::chrono::milliseconds prompt_delay{200};
// No pipe holds more, so whatever follows was written after the job ended.
constexpr std::size_t largest_backlog = 1 << 20;

struct Channel {
    FileDescriptor reader;
    FileDescriptor writer;
};

Channel open_stream() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot make a pipe for a PE's output");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

// On a terminal, stdio writes each line at once, so none is lost in a PE that has to be ended.
// Terminals are a limited resource of the host; a pipe will do when they run out.
Channel open_terminal() {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    FileDescriptor master(posix_openpt(flags | O_NONBLOCK));
    if (!master || unlockpt(master.get()) != 0) return open_stream();
    FileDescriptor slave(ioctl(master.get(), TIOCGPTPEER, flags));
    termios mode{};
    if (!slave || tcgetattr(slave.get(), &mode) != 0) return open_stream();
    cfmakeraw(&mode);
    tcsetattr(slave.get(), TCSANOW, &mode);
    return {std::move(master), std::move(slave)};
}

bool is_same_file(int first, int second) {
    struct stat one {};
    struct stat other {};
    return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

}  // namespace

Output::Output(int pes, bool tag_lines)
    : single_pe_(pes == 1),
      out_(STDOUT_FILENO, tag_lines),
      separate_err_(STDERR_FILENO, tag_lines),
      err_(is_same_file(STDOUT_FILENO, STDERR_FILENO) ? out_ : separate_err_) {}

Output::Ends Output::connect(int pe) {
    Channel out = open_terminal();
    Channel err = open_stream();
    streams_.push_back({std::move(out.reader), pe, &out_});
    streams_.push_back({std::move(err.reader), pe, &err_});
    return {std::move(out.writer), std::move(err.writer)};
}

void Output::start() { thread_ = std::thread(&Output::forward, this); }

void Output::finish() {
    stop_.ring();
    if (thread_.joinable()) thread_.join();
}

void Output::report(std::string_view message) {
    err_.finish_line();
    LineSink untagged(STDERR_FILENO, false);
    untagged.write(0, message);
    untagged.finish_line();
}

void Output::forward() {
    std::vector<pollfd> ready;
    while (!streams_.empty()) {
        ready.clear();
        for (const Stream& stream : streams_) ready.push_back({stream.source.get(), POLLIN, 0});
        ready.push_back({stop_.descriptor(), POLLIN, 0});
        poll_until(ready, std::ranges::min_element(streams_, {}, &Stream::show_at)->show_at);
        if (ready.back().revents != 0) break;
        const Clock::time_point now = Clock::now();
        for (std::size_t i = 0; i < streams_.size(); ++i) {
            if (ready[i].revents != 0) read_some(streams_[i]);
            if (streams_[i].show_at <= now) show_unfinished(streams_[i]);
        }
        std::erase_if(streams_, [](const Stream& stream) { return !stream.source; });
        note_errors();
    }
    for (Stream& stream : streams_) {
        for (std::size_t total = 0, size = 1; size > 0 && total < largest_backlog; total += size) {
            size = read_some(stream);
        }
        show_unfinished(stream);
    }
    note_errors();
    drained_ = true;
    changed_.ring();
}

std::size_t Output::read_some(Stream& stream) {
    std::array<char, 65536> buffer;
    const ssize_t size = read(stream.source.get(), buffer.data(), buffer.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    if (size <= 0) {  // A terminal reports its end as EIO.
        show_unfinished(stream);
        stream.source = {};
        return 0;
    }
    std::string_view text(buffer.data(), size);
    if (const auto newline = text.rfind('\n'); newline != std::string_view::npos) {
        stream.unfinished += text.substr(0, newline + 1);
        text.remove_prefix(newline + 1);
        show_unfinished(stream);
    }
    stream.unfinished += text;
    if (single_pe_ || stream.unfinished.size() > longest_line) {
        show_unfinished(stream);
    } else if (!text.empty() && stream.sink->is_terminal() && stream.show_at == never) {
        stream.show_at = Clock::now() + prompt_delay;
    }
    return size;
}

void Output::show_unfinished(Stream& stream) {
    stream.sink->write(stream.pe, std::exchange(stream.unfinished, {}));
    stream.show_at = never;
}

void Output::note_errors() {
    const int error = out_.error() != 0 ? out_.error() : err_.error();
    if (error_.exchange(error) != error) changed_.ring();
}

}  // namespace isomer::oshrun
