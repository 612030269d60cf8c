#include "tools/oshrun/error_relay.hpp"

#include <fcntl.h>

#include <array>
#include <cstdio>

#include "base/error.hpp"
#include "base/launch_protocol.hpp"

namespace isomer::oshrun {

ErrorRelay::ErrorRelay() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("cannot start the launcher");
    source_ = FileDescriptor(ends[0]);
    launcher_end_ = FileDescriptor(ends[1]);
    fcntl(source_.get(), F_SETFL, O_NONBLOCK);
}

void ErrorRelay::relay() {
    std::array<char, 65536> text;  // What a pipe holds.
    const ssize_t size = read(source_.get(), text.data(), text.size());
    if (size <= 0) return;
    std::string lines(text.data(), size);
    const auto take = [&](std::string_view notice) {
        const std::size_t before = lines.size();
        for (std::size_t at = 0; (at = lines.find(notice)) != std::string::npos;) {
            lines.erase(at, notice.size());
        }
        return lines.size() < before;
    };
    saw_dead_link_ |= take(launch_protocol::dead_link_notice);
    saw_clean_exit_ |= take(launch_protocol::clean_exit_notice);
    std::fwrite(lines.data(), 1, lines.size(), stderr);
}

}  // namespace isomer::oshrun
