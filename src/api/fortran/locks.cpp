#include "api/fortran/locks.hpp"

#include "api/routines/locks.hpp"
#include "core/lock.hpp"

namespace isomer::api::fortran {
namespace {

// A ticket lock in PE 0's copy: the low half is being served, and the high half is the next ticket.
class SmallLock {
public:
    SmallLock(Job& job, spml::Location word)
        : job_(job), lock_(job.segments.address_of(word)), word_(word) {}

    void acquire() {
        const std::uint32_t drawn = apply(spml::AtomicOp::add, one_ticket);
        if (is_free(drawn)) return;
        core::serve_until(
            job_.self,
            [&] { return apply(spml::AtomicOp::fetch) % one_ticket == drawn / one_ticket; },
            [&] {
                return core::Awaited{fmt::format("the lock at {}", lock_), {}, lock_, true};
            });
    }

    bool try_acquire() {
        const std::uint32_t seen = apply(spml::AtomicOp::fetch);
        return is_free(seen) &&
               apply(spml::AtomicOp::compare_swap, seen + one_ticket, seen) == seen;
    }

    void release() {
        job_.contexts.default_context().route().quiet();
        const std::uint32_t seen = apply(spml::AtomicOp::fetch);
        if (is_free(seen)) core::reject_release(lock_);
        // When the low half wraps, its carry must not draw a ticket.
        const bool wraps = seen % one_ticket == one_ticket - 1;
        apply(spml::AtomicOp::add, wraps ? 1 - one_ticket : 1);
    }

private:
    static constexpr std::uint32_t one_ticket = 1U << 16;
    static bool is_free(std::uint32_t word) { return word % one_ticket == word / one_ticket; }

    std::uint32_t apply(spml::AtomicOp op, std::uint32_t operand = 0, std::uint32_t comparand = 0) {
        std::uint64_t previous = 0;
        job_.lock_route.atomic({0, word_}, {op, sizeof operand, operand, comparand}, &previous);
        return static_cast<std::uint32_t>(previous);
    }

    Job& job_;
    const void* lock_;
    spml::Location word_;
};

SmallLock small_lock_at(Job& job, spml::Location word) { return {job, word}; }
using SmallLocks = LockRoutines<small_lock_at, int>;

}  // namespace

void small_set_lock(Call call, int* lock) { SmallLocks::set(call, lock); }
int small_test_lock(Call call, int* lock) { return SmallLocks::test(call, lock); }
void small_clear_lock(Call call, int* lock) { SmallLocks::clear(call, lock); }

}  // namespace isomer::api::fortran
