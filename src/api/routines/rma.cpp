#include "api/routines/rma.hpp"

namespace isomer::api {
namespace {

// The general path of a put or a get. `shape_of()` gives its shape in bytes, and
// `start(route, target, shape)` starts it.
template <Transfer::Kind kind, class ShapeOf, class Start>
[[gnu::always_inline]] inline void check_and_start(Call call, shmem_ctx_t ctx,
                                                   const void* symmetric, const void* local, int pe,
                                                   Completion completion, ShapeOf shape_of,
                                                   Start start) {
    constexpr bool puts = kind == Transfer::Kind::put;
    guarded(
        call, [&](Job & job) __attribute__((always_inline)) {
            core::Context& context = context_of(job, ctx);
            const int target = context.world_pe(pe);
            const spml::Strided shape = shape_of();
            if (shape.block == 0 || shape.count == 0) return;
            const spml::Location location =
                locate(job,
                       {puts ? "dest" : "source", symmetric, shape.block, shape.count,
                        puts ? shape.dest_stride : shape.source_stride},
                       puts ? core::Use::write : core::Use::read);
            core::require_pointer(puts ? "source" : "dest", local);
            notify([&](Observer& o) {
                o.transfer({kind, target, symmetric, local, shape, &context, completion});
            });
            start(context.route(), spml::Target{target, location}, shape);
        });
}

[[gnu::noinline]] void check_and_put(Call call, shmem_ctx_t ctx, void* dest, spml::Buffer source,
                                     std::size_t count, int pe, std::size_t element,
                                     Completion completion) {
    check_and_start<Transfer::Kind::put>(
        call, ctx, dest, source.address, pe, completion,
        [&] {
            return spml::Strided{core::size_in_bytes(count, element), 1, 0, 0};
        },
        [&](spml::Route& route, spml::Target target, const spml::Strided& shape) {
            route.put(target, source, shape.block, completion);
        });
}

[[gnu::noinline]] void check_and_get(Call call, shmem_ctx_t ctx, spml::Buffer dest,
                                     const void* source, std::size_t count, int pe,
                                     std::size_t element, Completion completion) {
    check_and_start<Transfer::Kind::get>(
        call, ctx, source, dest.address, pe, completion,
        [&] {
            return spml::Strided{core::size_in_bytes(count, element), 1, 0, 0};
        },
        [&](spml::Route& route, spml::Target target, const spml::Strided& shape) {
            route.get(dest, target, shape.block, completion);
        });
}

[[gnu::always_inline]] inline bool is_small(spml::Buffer local, std::size_t count,
                                            std::size_t element) {
    return count <= spml::net::largest_in_run && SmallOperation::suits(count * element) &&
           local.address != nullptr && !local.is_on_gpu();
}

}  // namespace

void put_general(Call call, shmem_ctx_t ctx, void* dest, spml::Buffer source, std::size_t count,
                 int pe, std::size_t element, Completion completion) {
    const std::size_t size = count * element;
    if (!is_small(source, count, element) ||
        !joins_lane(ctx, dest, pe, SmallOperation::put(source.address, size)))
        check_and_put(call, ctx, dest, source, count, pe, element, completion);
}

void get_general(Call call, shmem_ctx_t ctx, spml::Buffer dest, const void* source,
                 std::size_t count, int pe, std::size_t element, Completion completion) {
    const std::size_t size = count * element;
    if (completion == Completion::on_return || !is_small(dest, count, element) ||
        !joins_lane(ctx, source, pe, SmallOperation::get(dest.address, size)))
        check_and_get(call, ctx, dest, source, count, pe, element, completion);
}

void put_strided(Call call, shmem_ctx_t ctx, void* dest, const void* source,
                 const core::StridedElements& elements, int pe) {
    check_and_start<Transfer::Kind::put>(
        call, ctx, dest, source, pe, Completion::on_return, [&] { return elements.in_bytes(); },
        [&](spml::Route& route, spml::Target target, const spml::Strided& shape) {
            route.put_strided(target, local_buffer(source), shape);
        });
}

void get_strided(Call call, shmem_ctx_t ctx, void* dest, const void* source,
                 const core::StridedElements& elements, int pe) {
    check_and_start<Transfer::Kind::get>(
        call, ctx, source, dest, pe, Completion::on_return, [&] { return elements.in_bytes(); },
        [&](spml::Route& route, spml::Target target, const spml::Strided& shape) {
            route.get_strided(local_buffer(dest), target, shape);
        });
}

}  // namespace isomer::api
