// What the library and oshrun say to each other beyond PMIx's standard keys.
#pragma once

#include <cstdint>

namespace isomer::launch_protocol {

// A job-level bool from oshrun. It promises to print the first abort message and no other, so a
// mistake that every PE makes is reported once. Under other launchers each PE prints its own.
inline constexpr const char* prints_aborts_key = "isomer.prints_aborts";

// A bool that each PE commits: false from init, true after the last finalize. PMIx itself is only
// finalized at exit, which a program may skip with _exit or exec.
inline constexpr const char* finalized_key = "isomer.finalized";

// Why a PE aborts the job. It commits this under `ending_key` first, where `prints_aborts_key` is
// set. An abort without it comes from another library.
enum class Ending : std::uint8_t { mistake, dead_link, global_exit };
inline constexpr const char* ending_key = "isomer.ending";

// With another launcher in between, standard error is all that leads from a PE to oshrun. Where
// this variable is set, a PE writes a notice there, and oshrun takes it out again. They are for the
// endings that launchers get wrong: after a dead link one may wait many minutes for its daemon on
// the lost host, and Slurm takes an abort with status 0 for a kill.
inline constexpr const char* wants_notices_variable = "ISOMER_WANTS_NOTICES";
inline constexpr const char* dead_link_notice = "\036isomer:dead-link\n";
inline constexpr const char* clean_exit_notice = "\036isomer:clean-exit\n";
// From oshrun's own starter, which asks for its input through the launcher.
inline constexpr const char* no_connection_notice = "\036isomer:no-connection\n";

}  // namespace isomer::launch_protocol
