// Passes a launcher's standard error on, less the PEs' notices.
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
    bool saw_dead_link_ = false;
    bool saw_clean_exit_ = false;
};

}  // namespace isomer::oshrun
