// The library's state in this process, and the frame that every entry point runs in.
#pragma once

#include <isomer/inline.h>

#include <atomic>

#include "api/cxx/owned.hpp"
#include "api/gpu/heap.hpp"
#include "api/gpu/kernel_server.hpp"
#include "core/arguments.hpp"
#include "core/call.hpp"
#include "inspect/check/checker.hpp"
#include "inspect/observer.hpp"
#include "runtime/job.hpp"
#include "runtime/messages/messages.hpp"
#include "spml/gpu/local_buffers.hpp"
#include "spml/net/small_operation.hpp"

namespace isomer::api {

using core::Call;
using inspect::Change;
using inspect::Observer;
using inspect::Ordering;
using inspect::Transfer;
using runtime::Job;
using spml::net::SmallOperation;

struct Library {
    Library(const Settings& settings, int level)
        : job(settings, bootstrap::launcher(), level),
          observers(inspect::make_observers(job)),
          thread_level(level) {}

    Job job;
    inspect::Observers observers;
    int thread_level;
    Owned owned;
    std::unique_ptr<runtime::Messages> messages;  // Null until a handler is registered.
    KernelServer kernel_server{job};
    std::unique_ptr<GpuHeap> gpu_heap;  // Null until the program asks for it.
};

// Null unless initialized.
inline std::atomic<Library*> library = nullptr;
// The same, but null during shmem_global_exit too. A call then asks `admit`.
inline std::atomic<Library*> open_to_calls = nullptr;

// The library's own copy of what inlined code reads, for calls that were not inlined. All zero
// unless the library is initialized and has no observer.
struct alignas(cache_line) FastPaths {
    isomer_view rma;
    isomer_view atomics;
    Job* job;
    isomer_shortcuts shortcuts;
};
inline FastPaths fast = {};

// Brings these and the inline path up to date with the library, after a change of it or its heap.
void publish_fast_paths();
bool inlined_routine_is_interposed();

[[noreturn]] void report(const Call& call, const std::exception& error) noexcept;
// Throws unless initialized.
[[gnu::cold]] Library* admit();

// `tell(observer)` runs for each observer, so an event costs nothing to describe if there is none.
template <class Tell>
[[gnu::always_inline]] inline void notify(Tell tell) {
    if (fast.job != nullptr) [[likely]] {
        return;
    }
    for (const auto& observer : library.load(std::memory_order_relaxed)->observers) tell(*observer);
}

[[gnu::always_inline]] inline void notify(Change::Kind kind, const void* object,
                                          std::size_t size = 0) {
    notify([&](Observer& o) { o.change({kind, object, size}); });
}
[[gnu::always_inline]] inline void notify(Ordering::Kind kind, const void* object,
                                          std::size_t size = 0, int pe = -1) {
    notify([&](Observer& o) { o.order({kind, object, size, pe}); });
}
[[gnu::always_inline]] inline void notify_use(const char* name, const void* start,
                                              std::size_t size) {
    notify([&](Observer& o) { o.use({{{{name, start, size}}}}); });
}

// Every blocking collective begins here. In a program with handlers, those run until all members
// have come, and a routine that quiets also completes the messages. `describe()` gives the event.
template <class Describe>
[[gnu::always_inline]] inline void begin_collective(coll::Group& group, Describe describe) {
    if (auto* messages = runtime::Messages::of(group.self()))
        core::current_call.routine->quiets ? messages->complete(group)
                                           : messages->await_members(group);
    notify([&](Observer& o) { o.collective(describe()); });
}
using Arguments = decltype(inspect::Collective::arguments);
[[gnu::always_inline]] inline void begin_collective(coll::Group& group,
                                                    const Arguments& arguments = {}) {
    begin_collective(group, [&] { return inspect::Collective{group, arguments}; });
}

// Runs `body()`, and turns what it throws into a message that ends the job.
template <class Body>
[[gnu::always_inline]] inline auto reporting(const Call& call, Body body) noexcept {
    try {
        return body();
    } catch (const std::exception& error) {
        report(call, error);
    }
}

class CallScope {
public:
    [[gnu::always_inline]] explicit CallScope(const Call& call) {
        copy(outer_, core::current_call);
        copy(core::current_call, call);
        notify([](Observer& o) { o.enter(core::current_call); });
    }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    [[gnu::always_inline]] ~CallScope() {
        notify([](Observer& o) { o.leave(); });
        copy(core::current_call, outer_);
    }

private:
    // Word by word. One wide load of two fresh stores would wait for every store before them.
    static void copy(Call& to, const Call& from) {
        __atomic_store_n(&to.routine, from.routine, __ATOMIC_RELAXED);
        __atomic_store_n(&to.caller, from.caller, __ATOMIC_RELAXED);
    }

    Call outer_;
};

// Runs `body(job)` as the program's call.
template <class Body>
[[gnu::always_inline]] inline auto guarded(const Call& call, Body body) noexcept {
    return reporting(call, [&] {
        Library* current = open_to_calls.load(std::memory_order_relaxed);
        if (current == nullptr) current = admit();
        const CallScope scope(call);
        return body(current->job);
    });
}

// The same for a body that never waits. Only an observer needs to know which call that is.
template <class Body>
[[gnu::always_inline]] inline auto briefly(const Call& call, Body body) noexcept {
    if (fast.job != nullptr) [[likely]] {
        return reporting(call, [&] { return body(*fast.job); });
    }
    return [](Call same, Body slow) __attribute__((noinline)) { return guarded(same, slow); }
    (call, body);
}

[[gnu::always_inline]] inline core::Context& context_of(Job& job, shmem_ctx_t ctx) {
    if (gpu_private::is_for_kernels(ctx)) [[unlikely]] {
        fail("ctx is for kernels: the host needs one that was created without SHMEM_DEVICE_CTX");
    }
    if (ctx != SHMEM_CTX_DEFAULT && job.settings.check) inspect::require_usable(job, ctx);
    return job.contexts.find(ctx);
}

// Throws unless the area is symmetric.
[[gnu::always_inline]] inline spml::Location locate(const Job& job, const inspect::Area& area,
                                                    core::Use use) {
    if (area.count == 1)
        return core::symmetric(job.segments, area.name, area.start, area.block, use);
    return core::symmetric(job.segments, area.name, area.start, area.block, area.count, area.stride,
                           use);
}

// The inline path: the mapped address of `count` elements on another PE, if there is one. It calls
// nothing, so an entry point has no registers to save.
[[gnu::always_inline]] inline bool reach(const isomer_view& view, shmem_ctx_t ctx,
                                         const void* address, std::size_t count,
                                         std::size_t element, int pe, char*& mapped) {
    std::ptrdiff_t size = 0;
    return !__builtin_mul_overflow(count, element, &size) && size != 0 &&
           isomer_reach(&view, ctx, address, size, pe, &mapped) != 0;
}

// The like for a PE on another host: whether a lane has taken the operation.
[[gnu::always_inline]] inline bool joins_lane(shmem_ctx_t ctx, const void* address, int pe,
                                              const SmallOperation& operation) {
    return isomer_send(&fast.shortcuts, ctx, pe, address, operation.sort(), operation.data,
                       operation.dest) != 0;
}

// A buffer that the program has named.
[[gnu::always_inline]] inline spml::Buffer local_buffer(const void* address) {
    if (!spml::gpu::needs_asking()) [[likely]] {
        return address;
    }
    const Library* current = library.load(std::memory_order_relaxed);
    return current != nullptr ? spml::gpu::classify(current->job.segments, address) : address;
}

}  // namespace isomer::api
