#include "api/collectives.hpp"

namespace isomer::api {
namespace {

using coll::Group;
using core::Use;
using Overlap = inspect::Collective::Overlap;

[[gnu::always_inline]] inline core::Triplet members_of(const Job& job, const ActiveSet& set) {
    const bool has_stride = set.size == 1 || (set.log_stride >= 0 && set.log_stride < 31);
    const core::Triplet members = {set.start, set.size > 1 && has_stride ? 1 << set.log_stride : 1,
                                   set.size};
    if (!has_stride || !members.fits(job.self.n_pes)) {
        fail(
            "PE_start {}, logPE_stride {} and PE_size {} are not an active set: this job has PEs 0 "
            "to {}",
            set.start, set.log_stride, set.size, job.self.n_pes - 1);
    }
    if (members.size != job.self.n_pes && members.index_of(job.self.my_pe) < 0) {
        fail(
            "this PE is not in the active set of PE_start {}, logPE_stride {} and PE_size {}: only "
            "its members may call",
            set.start, set.log_stride, set.size);
    }
    return members;
}

// Runs `collective(job, group)` as the program's call.
template <class Collective>
int over(const Call& call, shmem_team_t team, Collective collective) {
    return guarded(call, [&](Job& job) {
        runtime::Team* found = job.teams.find(team);
        if (found == nullptr) {
            notify(&Observer::use_invalid_team);
            return -1;
        }
        collective(job, found->group);
        return 0;
    });
}

template <class Collective>
void over(const Call& call, const ActiveSet& set, Collective collective) {
    guarded(call, [&](Job& job) {
        const core::Triplet members = members_of(job, set);
        const spml::Location psync = core::symmetric(job.segments, "pSync", set.psync,
                                                     SHMEM_SYNC_SIZE * sizeof(long), Use::write);
        notify(&Observer::use_psync, set.psync);
        job.active_sets.run(members, psync, [&](Group& group) { collective(job, group); });
    });
}

[[gnu::always_inline]] inline coll::Buffers buffers_of(const Job& job, void* dest,
                                                       std::size_t dest_size, const void* source,
                                                       std::size_t source_size) {
    return {core::symmetric(job.segments, "dest", dest, dest_size, Use::write),
            core::symmetric(job.segments, "source", source, source_size, Use::read)};
}

inspect::Collective folding(Group& group, const char* count_name, std::size_t count,
                            const void* dest, const void* source, std::size_t size) {
    return {group,
            {{{count_name, count}}},
            size,
            {"dest", dest, size},
            {"source", source, size},
            Overlap::in_place};
}

void reduce_over(Job& job, Group& group, void* dest, const void* source, std::size_t count,
                 coll::Reduction reduction) {
    const std::size_t size = core::size_in_bytes(count, reduction.element);
    notify(
        [&](Observer& o) { o.collective(folding(group, "nreduce", count, dest, source, size)); });
    if (size == 0) return group.sync();
    coll::reduce(group, buffers_of(job, dest, size, source, size), size, reduction.fold());
}

inspect::Collective exchanging(Group& group, const core::StridedElements& part, const void* dest,
                               const void* source, const spml::Strided& whole) {
    inspect::Collective event = {group,
                                 {{{"nelems", part.count}}},
                                 whole.block * whole.count,
                                 {"dest", dest, whole.block, whole.count, whole.dest_stride},
                                 {"source", source, whole.block, whole.count, whole.source_stride},
                                 Overlap::none};
    if (part.dest_stride != 1) event.arguments[1] = {"dst", part.dest_stride};
    if (part.source_stride != 1) event.arguments[2] = {"sst", part.source_stride};
    return event;
}

}  // namespace

void barrier_all(Call call) {
    guarded(call, [](Job& job) {
        announce_collective(job.world());
        job.barrier_all();
    });
}

void sync_all(Call call) {
    guarded(call, [](Job& job) {
        announce_collective(job.world());
        job.world().sync();
    });
}

void barrier(Call call, const ActiveSet& set) {
    over(call, set, [](Job& job, Group& group) {
        announce_collective(group);
        job.contexts.default_context().route().complete();
        group.sync();
    });
}

template <class Members>
Outcome<Members> sync(Call call, const Members& members) {
    return over(call, members, [](Job& /*job*/, Group& group) {
        announce_collective(group);
        group.sync();
    });
}

template <class Members>
Outcome<Members> broadcast(Call call, const Members& members, void* dest, const void* source,
                           std::size_t count, std::size_t element, int root) {
    constexpr bool by_team = !std::is_same_v<Members, ActiveSet>;
    return over(call, members, [&](Job& job, Group& group) {
        if (root < 0 || root >= group.size()) {
            fail("PE_root {} is out of range: the {} has PEs 0 to {}", root,
                 by_team ? "team" : "active set", group.size() - 1);
        }
        const std::size_t size = core::size_in_bytes(count, element);
        notify([&](Observer& o) {
            o.collective({group,
                          {{{"nelems", count}, {"PE_root", root}}},
                          root == group.rank() ? size : 0,
                          {"dest", dest, size},
                          {"source", source, size},
                          Overlap::in_place});
        });
        if (size == 0) return group.sync();
        coll::broadcast(group, buffers_of(job, dest, size, source, size), size, root, by_team);
    });
}

template <class Members>
Outcome<Members> collect(Call call, const Members& members, void* dest, const void* source,
                         std::size_t count, std::size_t element) {
    return over(call, members, [&](Job& job, Group& group) {
        const std::size_t size = core::size_in_bytes(count, element);
        if (size > 0) core::symmetric(job.segments, "source", source, size, Use::read);
        notify([&](Observer& o) {
            o.collective(
                {group, {}, size, {"dest", dest}, {"source", source, size}, Overlap::any, true});
        });
        coll::collect(group, source, size, [&](std::size_t total) {
            notify([&](Observer& o) { o.use_memory({"dest", dest, total}); });
            return core::symmetric(job.segments, "dest", dest, total, Use::write);
        });
    });
}

template <class Members>
Outcome<Members> fcollect(Call call, const Members& members, void* dest, const void* source,
                          std::size_t count, std::size_t element) {
    return over(call, members, [&](Job& job, Group& group) {
        const std::size_t total = core::size_in_bytes(count, element * group.size());
        notify([&](Observer& o) {
            o.collective({group,
                          {{{"nelems", count}}},
                          count * element,
                          {"dest", dest, total},
                          {"source", source, count * element},
                          Overlap::none});
        });
        if (total == 0) return group.sync();
        coll::fcollect(group, buffers_of(job, dest, total, source, count * element),
                       count * element);
    });
}

template <class Members>
Outcome<Members> alltoall(Call call, const Members& members, void* dest, const void* source,
                          const core::StridedElements& part) {
    return over(call, members, [&](Job& job, Group& group) {
        if (core::size_in_bytes(part.count, part.element * group.size()) == 0) {
            notify([&](Observer& o) { o.collective({group, {{{"nelems", part.count}}}}); });
            return group.sync();
        }
        if (part.dest_stride < 1 || part.source_stride < 1) {
            fail("dst {} and sst {} are not valid: each must be at least 1", part.dest_stride,
                 part.source_stride);
        }
        core::StridedElements whole = part;
        whole.count *= group.size();
        spml::Strided shape = whole.in_bytes();
        const coll::Buffers buffers = {
            core::symmetric(job.segments, "dest", dest, shape.block, shape.count, shape.dest_stride,
                            Use::write),
            core::symmetric(job.segments, "source", source, shape.block, shape.count,
                            shape.source_stride, Use::read)};
        notify([&](Observer& o) { o.collective(exchanging(group, part, dest, source, shape)); });
        shape.count = part.count;
        coll::alltoall(group, buffers, shape);
    });
}

int reduce(Call call, shmem_team_t team, void* dest, const void* source, std::size_t count,
           coll::Reduction reduction) {
    return over(call, team, [&](Job& job, Group& group) {
        reduce_over(job, group, dest, source, count, reduction);
    });
}

void reduce_to_all(Call call, const ActiveSet& set, void* dest, const void* source, int count,
                   coll::Reduction reduction) {
    over(call, set, [&](Job& job, Group& group) {
        if (count < 0) fail("nreduce {} is negative: it must be at least 0", count);
        reduce_over(job, group, dest, source, count, reduction);
    });
}

int scan(Call call, shmem_team_t team, void* dest, const void* source, std::size_t count,
         coll::Reduction reduction, coll::Scan kind) {
    return over(call, team, [&](Job& job, Group& group) {
        const std::size_t size = core::size_in_bytes(count, reduction.element);
        notify([&](Observer& o) {
            o.collective(folding(group, "nelems", count, dest, source, size));
        });
        if (size == 0) return group.sync();
        coll::scan(group, buffers_of(job, dest, size, source, size), size, reduction.fold(), kind);
    });
}

using std::size_t;
template int sync(Call, const shmem_team_t&);
template void sync(Call, const ActiveSet&);
template int broadcast(Call, const shmem_team_t&, void*, const void*, size_t, size_t, int);
template void broadcast(Call, const ActiveSet&, void*, const void*, size_t, size_t, int);
template int collect(Call, const shmem_team_t&, void*, const void*, size_t, size_t);
template void collect(Call, const ActiveSet&, void*, const void*, size_t, size_t);
template int fcollect(Call, const shmem_team_t&, void*, const void*, size_t, size_t);
template void fcollect(Call, const ActiveSet&, void*, const void*, size_t, size_t);
template int alltoall(Call, const shmem_team_t&, void*, const void*, const core::StridedElements&);
template void alltoall(Call, const ActiveSet&, void*, const void*, const core::StridedElements&);

}  // namespace isomer::api
