/* The inline path: a range check and a table look-up. Include <shmem.h> rather than this file. */
#ifndef ISOMER_INLINE_H
#define ISOMER_INLINE_H

#include <isomer/types.h>

/* A definition that is only for inlining. The routine's address is still the library's, and a
 * program or a tool may define the routine again. */
#define ISOMER_INLINE extern __inline__ __attribute__((__gnu_inline__, __artificial__))
#define ISOMER_ALWAYS_INLINE ISOMER_INLINE __attribute__((__always_inline__))

#pragma GCC diagnostic push
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
extern "C" {
#endif

ISOMER_ALWAYS_INLINE int isomer_holds(const struct isomer_segment* segment, uintptr_t address,
                                      size_t size) {
    const size_t offset = address - segment->start;
    const size_t length = __atomic_load_n(&segment->length, __ATOMIC_RELAXED);
    return offset < length &&
           (size <= ISOMER_LARGEST_SCALAR || size - ISOMER_LARGEST_SCALAR < length - offset);
}

/* Whether `size` bytes at `address` on PE `pe` of `ctx` are mapped here; if so, sets `mapped`. */
ISOMER_ALWAYS_INLINE int isomer_reach(const struct isomer_view* view, shmem_ctx_t ctx,
                                      const void* address, size_t size, int pe, char** mapped) {
    char* const* bases;
    size_t offset;
    if (__builtin_expect(isomer_holds(&view->heap, (uintptr_t)address, size), 1)) {
        bases = view->heap.bases;
        offset = (uintptr_t)address - view->heap.start;
    } else if (isomer_holds(&view->statics, (uintptr_t)address, size)) {
        bases = view->statics.bases;
        offset = (uintptr_t)address - view->statics.start;
    } else {
        return 0;
    }
    if (__builtin_expect(!ctx || (unsigned)pe >= ctx->size, 0)) return 0;
    if (!(__builtin_constant_p(ctx == SHMEM_CTX_DEFAULT) && ctx == SHMEM_CTX_DEFAULT)) {
        pe = ctx->start + pe * ctx->stride;
    }
    if (__builtin_expect(!bases[(unsigned)pe], 0)) return 0;
    *mapped = bases[(unsigned)pe] + offset;
    return 1;
}

#ifdef __cplusplus
}
#endif
#pragma GCC diagnostic pop

#endif
