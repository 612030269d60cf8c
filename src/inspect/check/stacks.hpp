// Stacks that only a signal can get at, for a job that is about to end.
#pragma once

#include <csignal>
#include <vector>

#include "inspect/source_location.hpp"

namespace isomer::inspect::check {

// Another thread's trail from `return_address`. Only that, if the thread does not answer.
Trail trail_of_thread(int id, const void* return_address);

// While it lives, a crash that nothing else handles prints its backtrace before the PE dies.
class CrashWatch {
public:
    explicit CrashWatch(int pe);
    CrashWatch(const CrashWatch&) = delete;
    CrashWatch& operator=(const CrashWatch&) = delete;
    ~CrashWatch();

private:
    std::vector<int> taken_;
};

}  // namespace isomer::inspect::check
