#pragma once

#include <sys/eventfd.h>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"

namespace isomer::spml::net {

// Wakes the progress thread.
class Alarm {
public:
    Alarm() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
        if (!event_) fail_with_errno("could not create an event descriptor");
    }

    int descriptor() const { return event_.get(); }
    void ring() const { eventfd_write(event_.get(), 1); }
    void reset() const {
        eventfd_t rings = 0;
        eventfd_read(event_.get(), &rings);
    }

private:
    FileDescriptor event_;
};

}  // namespace isomer::spml::net
