// SHMEM_CHECK_TIMEOUT, at which the checker and the profiler say what they know.
#pragma once

#include <fmt/format.h>

#include <chrono>

#include "base/settings.hpp"
#include "bootstrap/launcher.hpp"

namespace isomer::inspect {

// The nearest that a PE knows to the start of the job.
inline const auto load_time = std::chrono::steady_clock::now();

inline bool is_past_time_limit(const Settings& settings) {
    return settings.check_timeout.count() > 0 &&
           std::chrono::steady_clock::now() - load_time >= settings.check_timeout;
}

[[noreturn]] inline void end_at_time_limit(const Settings& settings, const std::string& details) {
    constexpr int status_of_timeout_command = 124;
    const std::chrono::duration<double> limit = settings.check_timeout;
    bootstrap::abort_job(
        fmt::format("the job reached its time limit of {:g} s{}", limit.count(), details),
        status_of_timeout_command);
}

}  // namespace isomer::inspect
