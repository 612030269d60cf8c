#include "tools/oshrun/line_sink.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace isomer::oshrun {

LineSink::LineSink(int descriptor, bool tag_lines)
    : descriptor_(descriptor), tag_lines_(tag_lines), is_terminal_(isatty(descriptor) != 0) {}

void LineSink::write(int pe, std::string_view text) {
    if (text.empty()) return;
    if (unfinished_by_ != pe) finish_line();
    if (tag_lines_) {
        const std::string tag = fmt::format("[{}] ", pe);
        std::string tagged;
        bool at_start = !unfinished_by_;
        for (const char letter : text) {
            if (at_start) tagged += tag;
            tagged += letter;
            at_start = letter == '\n';
        }
        write_all(tagged);
    } else {
        write_all(text);
    }
    unfinished_by_ = text.ends_with('\n') ? std::nullopt : std::optional(pe);
}

void LineSink::finish_line() {
    if (unfinished_by_) write_all("\n");
    unfinished_by_.reset();
}

void LineSink::write_all(std::string_view text) {
    while (!text.empty() && error_ == 0) {
        const ssize_t written = ::write(descriptor_, text.data(), text.size());
        if (written >= 0) {
            text.remove_prefix(written);
        } else if (errno == EAGAIN) {  // Whoever shares the file made it non-blocking.
            pollfd writable{descriptor_, POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            error_ = errno;
        }
    }
}

}  // namespace isomer::oshrun
