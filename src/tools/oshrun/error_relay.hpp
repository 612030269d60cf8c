// Passes a launcher's standard error on, and watches it for the two endings that launchers get
// wrong. After a dead link one may wait many minutes for its daemon on the lost host, and Slurm
// reports shmem_global_exit(0) as a kill.
#pragma once

#include <string>

#include "base/file_descriptor.hpp"

namespace isomer::oshrun {

class ErrorRelay {
public:
    ErrorRelay();

    int source() const { return source_.get(); }
    int launcher_end() const { return launcher_end_.get(); }

    // Copies what has arrived so far.
    void relay();
    bool saw_dead_link() const { return saw_dead_link_; }
    bool saw_clean_exit() const { return saw_clean_exit_; }

private:
    FileDescriptor source_;
    FileDescriptor launcher_end_;  // Kept open, so that the source never reports a hang-up.
    std::string recent_;
    bool saw_dead_link_ = false;
    bool saw_clean_exit_ = false;
};

}  // namespace isomer::oshrun
