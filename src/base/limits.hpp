// The limits that ulimit sets. Other libraries report them as anything from "error" to a crash.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"

namespace isomer {

// For the end of a message: " (ulimit -v is 500000, which may be too low)", with each limit that
// this process is close to, or nothing.
std::string limits_nearby();

// Throws unless there is this much to spare, before calling a library that would crash without it.
void require_room(std::size_t descriptors, std::size_t stack_size);
// The same for threads, which a user's processes share. They are held until `meet_others` returns.
void require_threads(std::size_t count, FunctionRef<void()> meet_others);

// The same for one more connection to a PE.
void require_room_to_connect();
// For a connection that broke, unless the lack of that room explains it. Most often that PE has
// been killed, or the whole job is being ended, and then the launcher is about to give the true
// cause and end this PE too. So it gets time to.
[[noreturn]] void fail_unless_ended(std::string_view message);

}  // namespace isomer
