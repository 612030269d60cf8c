// Passes a launcher's standard error on, and watches it for a PE's report of a dead link. The
// launcher cannot reach that host either, and may wait many minutes for its daemon there.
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

private:
    FileDescriptor source_;
    FileDescriptor launcher_end_;  // Kept open, so that the source never reports a hang-up.
    std::string recent_;
    bool saw_dead_link_ = false;
};

}  // namespace isomer::oshrun
