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
    constexpr std::size_t overlap = 128;  // The words may straddle two reads.
    std::array<char, 65536> text;         // What a pipe holds.
    const ssize_t size = read(source_.get(), text.data(), text.size());
    if (size <= 0) return;
    std::fwrite(text.data(), 1, size, stderr);
    recent_.append(text.data(), size);
    saw_dead_link_ |= recent_.find(launch_protocol::dead_link_words) != std::string::npos;
    saw_clean_exit_ |= recent_.find(launch_protocol::clean_exit_words) != std::string::npos;
    if (recent_.size() > overlap) recent_.erase(0, recent_.size() - overlap);
}

}  // namespace isomer::oshrun
