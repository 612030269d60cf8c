// Notices if the program has closed the descriptors that lead to its launcher, as closefrom does.
// It is opened beside those, so it is closed with them.
#pragma once

#include <sys/mman.h>

#include "base/error.hpp"
#include "base/guarded_descriptor.hpp"

namespace isomer::bootstrap {

class Canary {
public:
    Canary() { file_.reset(memfd_create("isomer-canary", MFD_CLOEXEC)); }

    // False in a child of fork too, which lacks the threads that serve those descriptors.
    bool is_alive() const { return getpid() == pid_ && file_.get() >= 0; }
    void require_alive() const {
        if (is_alive()) return;
        fail(
            "the program has closed the descriptors that lead to its launcher: close only "
            "descriptors that it opened, or do so before shmem_init");
    }

private:
    pid_t pid_ = getpid();
    GuardedDescriptor file_;
};

}  // namespace isomer::bootstrap
