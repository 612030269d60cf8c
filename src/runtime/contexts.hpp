// The live contexts and their handles.
#pragma once

#include <deque>
#include <mutex>

#include "core/context.hpp"
#include "runtime/teams.hpp"

namespace isomer::runtime {

class Contexts {
public:
    Contexts(const core::Self& self, const Team& world);

    core::Context& default_context() { return default_; }

    // Throws for SHMEM_CTX_INVALID, and for a context that was destroyed not long ago.
    core::Context& find(shmem_ctx_t handle) {
        if (handle == SHMEM_CTX_DEFAULT) return default_;
        auto* context = core::Context::of(handle);
        if (context == nullptr || !context->is_open()) reject(handle);
        return *context;
    }
    // Whether `find` can safely look at it. Slow.
    bool is_handle(shmem_ctx_t handle);

    shmem_ctx_t create(const Team& team, long options);
    void destroy(core::Context& context);
    void destroy_all_of(const Team& team);
    void quiet_all();

private:
    [[noreturn]] static void reject(shmem_ctx_t handle);

    core::Context default_;
    const core::Self& self_;
    std::mutex mutex_;
    std::deque<core::Context> all_;
    std::deque<core::Context*> closed_;
};

}  // namespace isomer::runtime
