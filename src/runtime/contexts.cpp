#include "runtime/contexts.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace isomer::runtime {
namespace {

// A destroyed context is recognised as such until this many others have been destroyed.
constexpr std::size_t quarantine = 256;

}  // namespace

Contexts::Contexts(const core::Self& self, const Team& world) : self_(self) {
    default_.open(self, world.handle, world.group.members(), 0);
    default_.route().carry_kernels();
}

bool Contexts::is_handle(shmem_ctx_t handle) {
    const std::lock_guard lock(mutex_);
    return handle == SHMEM_CTX_DEFAULT || handle == SHMEM_CTX_INVALID ||
           std::ranges::any_of(
               all_, [&](const core::Context& context) { return &context.pes == handle; });
}

shmem_ctx_t Contexts::create(const Team& team, long options) {
    const std::lock_guard lock(mutex_);
    if (closed_.size() <= quarantine) closed_.push_front(&all_.emplace_back());
    core::Context* context = closed_.front();
    closed_.pop_front();
    context->open(self_, team.handle, team.group.members(), options);
    return context->handle();
}

void Contexts::destroy(core::Context& context) {
    context.route().complete();  // The slow part, before others are locked out.
    const std::lock_guard lock(mutex_);
    context.close();
    closed_.push_back(&context);
}

void Contexts::destroy_all_of(const Team& team) {
    const std::lock_guard lock(mutex_);
    for (core::Context& context : all_) {
        if (!context.is_open() || context.team() != team.handle) continue;
        context.close();
        closed_.push_back(&context);
    }
}

void Contexts::quiet_all() {
    const std::lock_guard lock(mutex_);
    default_.route().quiet();
    for (core::Context& context : all_) {
        if (context.is_open()) context.route().quiet();
    }
}

void Contexts::reject(shmem_ctx_t handle) {
    throw BadHandle(
        handle,
        fmt::format(
            "ctx {}: use SHMEM_CTX_DEFAULT, or a context that was created and is still live",
            handle == SHMEM_CTX_INVALID ? "is SHMEM_CTX_INVALID"
                                        : fmt::format("{} has been destroyed", fmt::ptr(handle))));
}

}  // namespace isomer::runtime
