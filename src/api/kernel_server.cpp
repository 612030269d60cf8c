#include "api/kernel_server.hpp"

#include "api/atomics.hpp"
#include "api/ordering.hpp"
#include "api/rma.hpp"
#include "base/threads.hpp"

namespace isomer::api {
namespace {

void serve_request(isomer_gpu_request& request) {
    static constexpr std::array names = {"a kernel's put", "a kernel's get", "a kernel's fence",
                                         "a kernel's quiet", "a kernel's atomic"};
    const Call call = {request.routine != nullptr
                           ? request.routine
                           : names.at(std::min<int>(request.operation, ISOMER_GPU_FETCH)),
                       request.caller};
    void* local = request.local != nullptr ? request.local : request.payload;
    switch (request.operation) {
        case ISOMER_GPU_PUT:
            return put_general(call, SHMEM_CTX_DEFAULT, request.symmetric, local, request.size,
                               request.pe, 1, Completion::on_return);
        case ISOMER_GPU_GET:
            return get_general(call, SHMEM_CTX_DEFAULT, local, request.symmetric, request.size,
                               request.pe, 1, Completion::on_return);
        case ISOMER_GPU_FENCE: return fence_general(call, SHMEM_CTX_DEFAULT);
        case ISOMER_GPU_QUIET: return quiet_general(call, SHMEM_CTX_DEFAULT);
        default:
            request.payload[0] = atomic_general(
                call, SHMEM_CTX_DEFAULT, request.symmetric, request.pe,
                {spml::gpu::atomic_op_of(request.operation),
                 static_cast<std::uint8_t>(request.size), request.payload[0], request.payload[1]},
                request.awaited != 0);
    }
}

}  // namespace

void KernelServer::start() {
    std::call_once(started_, [this] {
        const LibraryThreadScope not_the_programs;
        thread_ = std::jthread([this](const std::stop_token& stop) {
            reporting({"serving a kernel", nullptr}, [&] { run(stop); });
        });
    });
}

void KernelServer::run(const std::stop_token& stop) const {
    spml::Transport* transport = job_.self.paths.transport;
    bool was_busy = false;
    for (Backoff backoff;;) {
        const bool stopping = stop.stop_requested();
        bool busy = false;
        spml::gpu::for_each_device([&](auto& gpu) { busy |= gpu.queue.serve_one(&serve_request); });
        if (busy) {
            backoff.restart();
        } else if (was_busy && transport != nullptr) {
            transport->poll();  // Sends what was held back for company.
        } else if (stopping) {
            return;
        } else {
            backoff.pause();
        }
        was_busy = busy;
    }
}

}  // namespace isomer::api
