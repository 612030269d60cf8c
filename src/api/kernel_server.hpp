// A thread that performs what kernels ask of the host, as calls on the default context.
#pragma once

#include <thread>

#include "runtime/job.hpp"

namespace isomer::api {

class KernelServer {
public:
    explicit KernelServer(runtime::Job& job) : job_(job) {}

    // Unless it is running.
    void start();
    // After what has been asked so far.
    void stop() { thread_ = {}; }

private:
    void run(const std::stop_token& stop) const;

    runtime::Job& job_;
    std::once_flag started_;
    std::jthread thread_;
};

}  // namespace isomer::api
