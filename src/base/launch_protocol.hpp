// What the library and oshrun say to each other beyond PMIx's standard keys.
#pragma once

#include <string_view>

namespace isomer::launch_protocol {

// A job-level bool from oshrun. It promises to print the first abort message and no other, so a
// mistake that every PE makes is reported once. Under other launchers each PE prints its own.
inline constexpr const char* prints_aborts_key = "isomer.prints_aborts";

// A bool that each PE commits: false from init, true after the last finalize. PMIx itself is only
// finalized at exit, which a program may skip with _exit or exec.
inline constexpr const char* finalized_key = "isomer.finalized";

// An abort message that starts with this is a complete report, to be printed as it is.
inline constexpr std::string_view report_prefix = "isomer: ";

// The abort message of shmem_global_exit, which ends the job silently with the given status.
inline constexpr const char* global_exit_message = "shmem_global_exit";

// Part of a PE's report that it has lost a peer, which oshrun looks for in a launcher's output.
inline constexpr std::string_view dead_link_words = "(SHMEM_LINK_TIMEOUT sets this limit)";

// Likewise of shmem_global_exit(0) under Slurm, which takes an abort with status 0 for a kill.
inline constexpr std::string_view clean_exit_words = "ends the job with shmem_global_exit(0)";

}  // namespace isomer::launch_protocol
