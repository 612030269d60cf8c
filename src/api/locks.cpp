#include "api/locks.hpp"

#include "core/arguments.hpp"
#include "core/lock.hpp"
#include "core/wait.hpp"

namespace isomer::api {
namespace {

core::Lock lock_at(Job& job, long* lock) {
    notify([&](Observer& o) { o.use_memory({"lock", lock, sizeof *lock}); });
    return {job.self, job.lock_route,
            core::symmetric_word(job.segments, "lock", lock, sizeof *lock, core::Use::write)};
}

void begin_holding(Job& job, long* lock) {
    job.contexts.default_context().route().expect_quiet();
    notify(&Observer::locked, lock);
}

}  // namespace

void set_lock(Call call, long* lock) {
    guarded(call, [&](Job& job) {
        lock_at(job, lock).acquire();
        begin_holding(job, lock);
    });
}

int test_lock(Call call, long* lock) {
    return guarded(call, [&](Job& job) {
        if (lock_at(job, lock).try_acquire()) {
            begin_holding(job, lock);
            return 0;
        }
        core::after_failed_test(job.self);
        return 1;
    });
}

void clear_lock(Call call, long* lock) {
    guarded(call, [&](Job& job) {
        core::Lock held = lock_at(job, lock);
        notify(&Observer::unlocking, lock);
        held.release(job.contexts.default_context().route());
    });
}

}  // namespace isomer::api
