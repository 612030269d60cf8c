#pragma once

namespace isomer::core {

// One call of the API by the program.
struct Call {
    const char* routine;
    const void* caller;  // The return address.
};

// The call that this thread is in, for reports. Its routine is null outside the library.
[[gnu::tls_model("initial-exec")]] inline thread_local Call current_call = {};

}  // namespace isomer::core
