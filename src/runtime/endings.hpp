// The ways in which a PE ends other than by shmem_finalize.
#pragma once

#include "runtime/job.hpp"

namespace isomer::runtime {

// For a PE that exits without finalizing. Returns once every PE has done the same, and ends the
// job if some wait for this one instead.
void depart(Job& job);

// For the launcher's thread, once it has flushed this PE's streams for shmem_global_exit.
void note_flush(Job& job);

// Gives the other PEs a moment to flush their streams before shmem_global_exit ends them.
void flush_other_pes(Job& job);

}  // namespace isomer::runtime
