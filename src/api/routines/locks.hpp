#pragma once

#include "api/library.hpp"
#include "core/wait.hpp"

namespace isomer::api {

void set_lock(Call call, long* lock);
int test_lock(Call call, long* lock);
void clear_lock(Call call, long* lock);

// The same for a lock of any size, which `lock_at(job, word)` gives.
template <auto lock_at, class Word>
struct LockRoutines {
    static void set(Call call, Word* lock) {
        guarded(call, [&](Job& job) {
            if (job.self.service != nullptr) runtime::Messages::require_outside_handler();
            find(job, lock).acquire();
            notify(Ordering::Kind::locked, lock);
        });
    }

    static int test(Call call, Word* lock) {
        return guarded(call, [&](Job& job) {
            if (find(job, lock).try_acquire()) {
                notify(Ordering::Kind::locked, lock);
                return 0;
            }
            core::after_failed_test(job.self);
            return 1;
        });
    }

    static void clear(Call call, Word* lock) {
        guarded(call, [&](Job& job) {
            auto held = find(job, lock);
            notify(Ordering::Kind::unlocking, lock);
            held.release();
        });
    }

    static auto find(Job& job, Word* lock) {
        notify_use("lock", lock, sizeof *lock);
        return lock_at(
            job, core::symmetric_word(job.segments, "lock", lock, sizeof *lock, core::Use::write));
    }
};

}  // namespace isomer::api
