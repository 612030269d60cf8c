#include <algorithm>
#include <span>

#include "api/library.hpp"
#include "base/backoff.hpp"

alignas(isomer::cache_line) isomer_view isomer_mappings = {};
alignas(isomer::cache_line) isomer_shortcuts isomer_facts = {};

namespace isomer::api {
namespace {

// Threads may be on the fast path while the heap grows, when only its length changes.
template <class T>
void update(T& shown, const T& value) {
    if (!std::ranges::equal(std::as_bytes(std::span(&shown, 1)),
                            std::as_bytes(std::span(&value, 1))))
        shown = value;
}

void show(isomer_segment& shown, const memheap::Segment* segment) {
    std::size_t length = 0;
    if (segment != nullptr) {
        length =
            segment->size() - std::min<std::size_t>(segment->size(), ISOMER_LARGEST_SCALAR - 1);
        update(shown.start, reinterpret_cast<std::uintptr_t>(segment->start));
        update(shown.bases, reinterpret_cast<char* const*>(segment->bases()));
    }
    __atomic_store_n(&shown.length, length, __ATOMIC_RELEASE);
}

void show(isomer_view& view, const Job* job, spml::Reach spml::Paths::*reach) {
    const bool open = job != nullptr && job->self.paths.*reach == spml::Reach::mapped;
    show(view.heap, open ? &job->segments.heap() : nullptr);
    show(view.statics, open ? job->segments.first(memheap::MemoryKind::variables) : nullptr);
}

isomer_shortcuts shortcuts_of(Job* job) {
    if (job == nullptr) return {};
    const spml::Paths& paths = job->self.paths;
    const runtime::Messages* messages = runtime::Messages::of(job->self);
    const auto has_everyone = [&](const auto& segment) {
        if (segment->kind != memheap::MemoryKind::variables) return true;  // No space is shown.
        int pe = 0;
        while (pe < job->self.n_pes && segment->has_member(pe)) ++pe;
        return pe == job->self.n_pes;
    };
    return {.own_pe_plus_one = job->self.my_pe + 1,
            .world_size = job->self.n_pes,
            .all_accessible = std::ranges::all_of(job->segments.all(), has_everyone),
            .cpu_atomics = paths.atomics == spml::Reach::mapped,
            .cpu_ordering = paths.transport == nullptr && !spml::gpu::may_have_work,
            .free_polling =
                paths.transport == nullptr && !Backoff::crowded() && job->self.service == nullptr,
            .cpu_buffers = !spml::gpu::needs_asking(),
            .outbox = messages != nullptr ? messages->outbox() : nullptr,
            .lanes = job->contexts.default_context().lanes,
            .reserved = {}};
}

}  // namespace

void publish_fast_paths() {
    static std::mutex publishing;  // Threads may be making spaces for different teams.
    const std::lock_guard lock(publishing);
    Library* current = library;
    Job* job = current != nullptr && current->observers.empty() ? &current->job : nullptr;
    if (current != nullptr && isomer_mappings.world.size == 0) {
        isomer_mappings.world = {0, 1, static_cast<unsigned>(current->job.self.n_pes)};
    }
    update(fast.job, job);
    update(fast.shortcuts, shortcuts_of(job));
    show(fast.rma, job, &spml::Paths::rma);
    show(fast.atomics, job, &spml::Paths::atomics);

    static const bool interposed = inlined_routine_is_interposed();
    if (job == nullptr || !job->settings.inline_path || interposed) job = nullptr;
    update(isomer_facts, shortcuts_of(job));
    show(isomer_mappings, job, &spml::Paths::rma);
}

}  // namespace isomer::api
