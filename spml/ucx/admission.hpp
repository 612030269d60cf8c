// UCX's TCP transport writes to any address that a connection names, and no setting stops it. So a
// connection must open with the job's secret, which is checked before UCX is given the socket.
// That takes the place of listen, connect and accept in UCX, and costs a message nothing.
#pragma once

#include <cstdint>

namespace isomer::spml::ucx {

// For the one job that this process is in. Throws Error if this UCX cannot be guarded.
void admit_only(std::uint64_t secret);

// The sockets that UCX opens on this thread meanwhile are the job's. Any others are left alone, as
// an MPI library may be using the same UCX.
class JobSockets {
public:
    JobSockets() { in_scope_ = true; }
    JobSockets(const JobSockets&) = delete;
    JobSockets& operator=(const JobSockets&) = delete;
    ~JobSockets() { in_scope_ = false; }

    static bool in_scope() { return in_scope_; }

private:
    static inline thread_local bool in_scope_ = false;
};

}  // namespace isomer::spml::ucx
