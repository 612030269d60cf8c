#pragma once

#include <isomer/types.h>

#include <optional>
#include <thread>

#include "base/cpu.hpp"
#include "core/numbering.hpp"
#include "core/self.hpp"

namespace isomer::core {

// A handle points at the base, which the inline path reads. It has a cache line of its own, so
// threads with their own contexts share nothing.
class alignas(cache_line) Context : public isomer_created_ctx {
public:
    Context() : isomer_created_ctx{} {}

    void open(const Self& self, shmem_team_t team, const Numbering& members, long options);
    shmem_ctx_t handle() { return &pes; }
    static Context* of(shmem_ctx_t handle) {
        return static_cast<Context*>(reinterpret_cast<isomer_created_ctx*>(handle));
    }

    // Completes what is outstanding. The object stays, so that a stale handle can be recognised.
    void close();
    bool is_open() const { return route_.has_value(); }

    spml::Route& route() { return *route_; }
    void set_batching(bool on) {
        if (batching_.exchange(on) != on) route_->batch(on ? 1 : -1);
    }
    shmem_team_t team() const { return team_; }
    bool is_private() const { return (options_ & SHMEM_CTX_PRIVATE) != 0; }
    std::thread::id creator() const { return creator_; }

    int world_pe(int pe) const {
        if (pe < 0 || pe >= members_.size()) reject_pe(pe);
        return members_.pe(pe);
    }

private:
    [[noreturn]] void reject_pe(int pe) const;

    std::optional<spml::Route> route_;
    Numbering members_{{}};
    shmem_team_t team_ = nullptr;
    long options_ = 0;
    std::atomic<bool> batching_ = false;
    std::thread::id creator_;
};

}  // namespace isomer::core
