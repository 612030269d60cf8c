#include "tools/oshrun/line_sink.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace isomer::oshrun {

void LineSink::write(int pe, std::string_view text) {
    if (text.empty()) return;
    if (unfinished_by_ != pe) finish_line();
    if (tag_lines_ && pe != nobody) {
        const std::string tag = fmt::format("[{}] ", pe);
        std::string tagged;
        bool at_start = !unfinished_by_;
        for (const char letter : text) {
            if (at_start) tagged += tag;
            tagged += letter;
            at_start = letter == '\n';
        }
        send(tagged);
    } else {
        send(text);
    }
    unfinished_by_ = text.ends_with('\n') ? std::nullopt : std::optional(pe);
}

void LineSink::finish_line() {
    if (unfinished_by_) send("\n");
    unfinished_by_.reset();
}

void LineSink::send(std::string_view text) {
    if (error_ == 0) error_ = write_all(descriptor_, text);
}

int write_all(int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t written = write(descriptor, text.data(), text.size());
        if (written >= 0) {
            text.remove_prefix(written);
        } else if (errno == EAGAIN) {  // Whoever shares the file made it non-blocking.
            pollfd writable{descriptor, POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

}  // namespace isomer::oshrun
