#include "api/routines/locks.hpp"

#include "core/lock.hpp"

namespace isomer::api {
namespace {

core::Lock lock_at(Job& job, spml::Location word) {
    return {job.self, job.lock_route, job.contexts.default_context().route(), word};
}
using Locks = LockRoutines<lock_at, long>;

}  // namespace

void set_lock(Call call, long* lock) { Locks::set(call, lock); }
int test_lock(Call call, long* lock) { return Locks::test(call, lock); }
void clear_lock(Call call, long* lock) { Locks::clear(call, lock); }

}  // namespace isomer::api
