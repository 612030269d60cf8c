// Each routine first tries the mapped peer, and leaves everything else, errors included, to a
// general function that is not inlined.
#pragma once

#include "api/library.hpp"
#include "core/arguments.hpp"

namespace isomer::api {

using spml::Completion;

void put_general(Call call, shmem_ctx_t ctx, void* dest, const void* source, std::size_t count,
                 int pe, std::size_t element, Completion completion);
void get_general(Call call, shmem_ctx_t ctx, void* dest, const void* source, std::size_t count,
                 int pe, std::size_t element, Completion completion);
void put_strided(Call call, shmem_ctx_t ctx, void* dest, const void* source,
                 const core::StridedElements& elements, int pe);
void get_strided(Call call, shmem_ctx_t ctx, void* dest, const void* source,
                 const core::StridedElements& elements, int pe);

[[gnu::always_inline]] inline void put(Call call, shmem_ctx_t ctx, void* dest, const void* source,
                                       std::size_t count, int pe, std::size_t element,
                                       Completion completion) {
    char* mapped = nullptr;
    if (source != nullptr && reach(fast.rma, TransferKind::put, call, ctx, dest, count, element, pe,
                                   mapped)) [[likely]] {
        return spml::shm::copy(mapped, source, count * element);
    }
    put_general(call, ctx, dest, source, count, pe, element, completion);
}

[[gnu::always_inline]] inline void get(Call call, shmem_ctx_t ctx, void* dest, const void* source,
                                       std::size_t count, int pe, std::size_t element,
                                       Completion completion) {
    char* mapped = nullptr;
    if (dest != nullptr && reach(fast.rma, TransferKind::get, call, ctx, source, count, element, pe,
                                 mapped)) [[likely]] {
        return spml::shm::copy(dest, mapped, count * element);
    }
    get_general(call, ctx, dest, source, count, pe, element, completion);
}

template <class T>
[[gnu::always_inline]] inline void p(Call call, shmem_ctx_t ctx, T* dest, T value, int pe) {
    put(call, ctx, dest, &value, 1, pe, sizeof value, Completion::on_return);
}

template <class T>
[[gnu::always_inline]] inline T g(Call call, shmem_ctx_t ctx, const T* source, int pe) {
    T value{};
    get(call, ctx, &value, source, 1, pe, sizeof value, Completion::on_return);
    return value;
}

}  // namespace isomer::api
