#include "api/routines/atomics.hpp"

#include "core/arguments.hpp"

namespace isomer::api {
namespace {

[[gnu::always_inline]] inline void start(Job& job, shmem_ctx_t ctx, const void* dest, int pe,
                                         const spml::Atomic& atomic, spml::Buffer fetched,
                                         spml::Completion completion) {
    core::Context& context = context_of(job, ctx);
    const int target = context.world_pe(pe);
    const bool reads = atomic.op == AtomicOp::fetch;
    const spml::Location location =
        core::symmetric_word(job.segments, reads ? "source" : "dest", dest, atomic.width,
                             reads ? core::Use::read : core::Use::write);
    notify([&](Observer& o) {
        const void* local = completion == spml::Completion::at_quiet ? fetched.address : nullptr;
        o.transfer({Transfer::Kind::atomic,
                    target,
                    dest,
                    local,
                    {atomic.width, 1, 0, 0},
                    &context,
                    completion,
                    atomic.op,
                    fetched.address != nullptr});
    });
    context.route().atomic({target, location}, atomic, fetched, completion);
}

// No lane is ever open for an operation that does not suit one.
[[gnu::always_inline]] inline bool is_sent(shmem_ctx_t ctx, const void* dest, int pe,
                                           const spml::Atomic& atomic, spml::Buffer fetched) {
    return (reinterpret_cast<std::uintptr_t>(dest) & (atomic.width - 1U)) == 0 &&
           !fetched.is_on_gpu() &&
           joins_lane(ctx, dest, pe, SmallOperation::of(atomic, fetched.address));
}

}  // namespace

std::uint64_t atomic_general(Call call, shmem_ctx_t ctx, const void* dest, int pe,
                             const spml::Atomic& atomic, bool fetching) {
    if (!fetching && is_sent(ctx, dest, pe, atomic, {})) return 0;
    std::uint64_t old = 0;
    return guarded(call, [&](Job& job) {
        start(job, ctx, dest, pe, atomic, fetching ? &old : nullptr, spml::Completion::on_return);
        return old;
    });
}

void after_mapped_fetch(Call call, const void* word, std::uint64_t value) {
    reporting(call, [&] { core::after_fetch(fast.job->self, word, value); });
}

void refuse_null_fetch(Call call) {
    guarded(call, [](Job& /*job*/) { core::require_pointer("fetch", nullptr); });
}

void atomic_general_nbi(Call call, shmem_ctx_t ctx, spml::Buffer fetch, const void* dest, int pe,
                        const spml::Atomic& atomic) {
    if (is_sent(ctx, dest, pe, atomic, fetch)) return;
    guarded(call, [&](Job& job) {
        start(job, ctx, dest, pe, atomic, fetch, spml::Completion::at_quiet);
    });
}

}  // namespace isomer::api
