#include "api/library.hpp"

isomer_view isomer_inline_v1 = {};

namespace isomer::api {
namespace {

// Threads may be on the fast path while the heap grows, when only its length changes.
void show(isomer_segment& shown, const memheap::Segment* segment) {
    std::size_t length = 0;
    if (segment != nullptr) {
        length =
            segment->size() - std::min<std::size_t>(segment->size(), ISOMER_LARGEST_SCALAR - 1);
        const auto start = reinterpret_cast<std::uintptr_t>(segment->start);
        const auto* bases = reinterpret_cast<char* const*>(segment->bases());
        if (shown.start != start) shown.start = start;
        if (shown.bases != bases) shown.bases = bases;
    }
    __atomic_store_n(&shown.length, length, __ATOMIC_RELEASE);
}

void show(isomer_view& view, const Job* job, spml::Reach reach) {
    const bool open = job != nullptr && reach == spml::Reach::mapped;
    show(view.heap, open ? &job->segments.heap() : nullptr);
    show(view.statics, open ? job->segments.first(memheap::MemoryKind::variables) : nullptr);
}

}  // namespace

void publish_fast_paths() {
    const Library* current = library;
    const Job* job = current != nullptr ? &current->job : nullptr;
    const bool open = current != nullptr && current->observers.size() <= 1;
    Observer* observer =
        open && !current->observers.empty() ? current->observers[0].get() : nullptr;
    if (fast.observer != observer) fast.observer = observer;
    const bool unobserved = open && observer == nullptr;
    const spml::Paths paths = open ? job->self.paths : spml::Paths{};
    if (job != nullptr && isomer_inline_v1.world.size == 0) {
        isomer_inline_v1.world = {0, 1, static_cast<unsigned>(job->self.n_pes)};
    }

    static const bool interposed = inlined_routine_is_interposed();
    const bool may_inline = unobserved && job->settings.inline_path && !interposed;
    show(isomer_inline_v1, job, may_inline ? paths.rma : spml::Reach::none);
    show(fast.rma, job, paths.rma);
    show(fast.atomics, job, paths.atomics);

    const bool all_local = unobserved && paths.transport == nullptr;
    if (fast.all_local != all_local) fast.all_local = all_local;
}

}  // namespace isomer::api
