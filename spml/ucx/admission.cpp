#include "spml/ucx/admission.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

#include <atomic>

#include "base/error.hpp"
#include "spml/ucx/imports.hpp"

namespace isomer::spml::ucx {
namespace {

std::atomic<std::uint64_t> job_secret = 0;

// The kernel holds a connection back until it speaks, so accepting never has to wait.
int listen_for_job(int listener, int backlog) {
    const int seconds = 60;
    if (JobSockets::in_scope() &&
        setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds) != 0)
        return -1;
    return listen(listener, backlog);
}

// UCX never defers a listener of its own accord.
bool listens_for_job(int listener) {
    int seconds = 0;
    socklen_t size = sizeof seconds;
    getsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, &size);
    return seconds != 0;
}

// It waits even under UCX_TCP_CONN_NB, because the secret must go before UCX's first bytes.
int connect_to_job(int connection, const sockaddr* peer, socklen_t size) {
    if (!JobSockets::in_scope()) return connect(connection, peer, size);
    const std::uint64_t secret = job_secret;
    const int flags = fcntl(connection, F_GETFL);
    fcntl(connection, F_SETFL, flags & ~O_NONBLOCK);
    const bool shown = connect(connection, peer, size) == 0 &&
                       send(connection, &secret, sizeof secret, MSG_NOSIGNAL) == sizeof secret;
    fcntl(connection, F_SETFL, flags);
    return shown ? 0 : -1;
}

// A PE is turned away too if a flood made the kernel pass it on before it spoke, or if UCX
// connected on a thread of its own. Its worker's progress then connects again
// (uct_tcp_ep_handle_io_err).
int accept_from_job(int listener, sockaddr* peer, socklen_t* size) {
    const int visitor = accept(listener, peer, size);
    if (visitor < 0 || !listens_for_job(listener)) return visitor;
    std::uint64_t shown = 0;
    if (recv(visitor, &shown, sizeof shown, MSG_DONTWAIT) == sizeof shown && shown == job_secret)
        return visitor;
    close(visitor);
    errno = EAGAIN;
    return -1;
}

}  // namespace

void admit_only(std::uint64_t secret) {
    job_secret = secret;
    // All of UCX's socket calls are in libucs (sock.c), and so is the text of a status.
    const auto redirect = [](const char* name, auto* replacement) {
        return redirect_import(ucs_status_string(UCS_OK), name,
                               reinterpret_cast<void*>(replacement));
    };
    static const bool guarded = redirect("accept", accept_from_job) &&
                                redirect("connect", connect_to_job) &&
                                redirect("listen", listen_for_job);
    if (!guarded) {
        fail("could not close the TCP ports of UCX {} to other jobs: use SHMEM_SPML=ofi",
             ucp_get_version_string());
    }
}

}  // namespace isomer::spml::ucx
