// SHMEM_CHECK: ends the job at the program's first mistake, and says what and where it was.
#pragma once

#include "inspect/observer.hpp"

namespace isomer::inspect {

std::unique_ptr<Observer> make_checker(runtime::Job& job);

// Adds the caller's file and line to an error's message, if checking is asked for. This needs no
// job, because calls before init and after finalize are errors too.
void add_caller(const core::Call& call, std::string& message);

}  // namespace isomer::inspect
