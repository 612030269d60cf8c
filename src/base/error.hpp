// Errors are exceptions. The API's entry points and each tool's main turn one into a message.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace isomer {

class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// For a team or a context that is not live.
struct BadHandle : Error {
    BadHandle(const void* given, const std::string& message) : Error(message), handle(given) {}
    const void* handle;
};

// A message gives the bad value and what would be valid; the catcher adds the PE and routine.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<const Args&...> format,
                                                 const Args&... args) {
    throw Error(fmt::format(format, args...));
}

[[noreturn, gnu::cold]] inline void fail_with_errno(std::string_view action) {
    fail("{}: {}", action, std::generic_category().message(errno));
}

}  // namespace isomer
