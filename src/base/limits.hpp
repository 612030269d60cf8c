// The limits that ulimit sets. Other libraries report them as anything from "error" to a crash.
#pragma once

#include <cstddef>
#include <string>

#include "base/function_ref.hpp"

namespace isomer {

// For the end of a message: " (ulimit -v is 500000, which may be too low)", with each limit that
// this process is close to, or nothing.
std::string limits_nearby();

// Throws unless there is this much to spare, before calling a library that would crash without it.
void require_room(std::size_t descriptors, std::size_t stack_size);
// The same for threads, which a user's processes share. They are held until `meet_others` returns.
void require_threads(std::size_t count, FunctionRef<void()> meet_others);

}  // namespace isomer
