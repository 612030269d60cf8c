/* The inline path: a range check and a table look-up. Include <shmem.h> rather than this file. */
#ifndef ISOMER_INLINE_H
#define ISOMER_INLINE_H

#include <isomer/types.h>

/* A definition that is only for inlining. The routine's address is still the library's, and a
 * program or a tool may define the routine again. */
#define ISOMER_INLINE extern __inline__ __attribute__((__gnu_inline__, __artificial__))
#define ISOMER_ALWAYS_INLINE ISOMER_INLINE __attribute__((__always_inline__))

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcast-align"
#if !defined(__clang__) && __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wtsan"
#endif
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
extern "C" {
#endif

ISOMER_ALWAYS_INLINE int isomer_holds(const struct isomer_segment* segment, uintptr_t address,
                                      size_t size) {
    const size_t offset = address - segment->start;
    const size_t length = __atomic_load_n(&segment->length, __ATOMIC_RELAXED);
    return offset < length &&
           (size <= ISOMER_LARGEST_SCALAR || size - ISOMER_LARGEST_SCALAR < length - offset);
}

/* Whether `ctx` has that PE, which then becomes the world's. A kernel's context is an odd number.
 */
ISOMER_ALWAYS_INLINE int isomer_find_pe(shmem_ctx_t ctx, int* pe) {
    if (__builtin_expect(!ctx || (uintptr_t)ctx % 2 != 0 || (unsigned)*pe >= ctx->size, 0))
        return 0;
    if (!(__builtin_constant_p(ctx == SHMEM_CTX_DEFAULT) && ctx == SHMEM_CTX_DEFAULT)) {
        *pe = ctx->start + *pe * ctx->stride;
    }
    return 1;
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
    if (!isomer_find_pe(ctx, &pe) || __builtin_expect(!bases[(unsigned)pe], 0)) return 0;
    *mapped = bases[(unsigned)pe] + offset;
    return 1;
}

/* The same for an atomic. */
ISOMER_ALWAYS_INLINE int isomer_reach_word(shmem_ctx_t ctx, const void* address, size_t size,
                                           int pe, char** mapped) {
    return __builtin_expect(isomer_facts.cpu_atomics, 1) &&
           __builtin_expect((uintptr_t)address % size == 0, 1) &&
           isomer_reach(&isomer_mappings, ctx, address, size, pe, mapped);
}

/* A variable that the compiler can see is not in GPU memory. */
ISOMER_ALWAYS_INLINE int isomer_is_cpu_buffer(const struct isomer_shortcuts* facts,
                                              const void* local) {
    return __builtin_expect(local != 0, 1) &&
           (__builtin_object_size(local, 0) + 1 != 0 || __builtin_expect(facts->cpu_buffers, 1));
}

/* The same for a copy, which gains from inlining only if it is small and the compiler knows its
 * size. Only x86 orders a misaligned word. */
ISOMER_ALWAYS_INLINE int isomer_reach_small(shmem_ctx_t ctx, const void* address, const void* local,
                                            size_t count, size_t element, int pe, char** mapped) {
    if (!__builtin_constant_p(count) || count - 1 >= 256 / element ||
        !isomer_is_cpu_buffer(&isomer_facts, local))
        return 0;
#ifndef __x86_64__
    if (count * element <= 8 && (uintptr_t)address % (count * element) != 0) return 0;
#endif
    return isomer_reach(&isomer_mappings, ctx, address, count * element, pe, mapped);
}

/* A word may be a flag, so it moves in one store, which follows all earlier loads and stores. */
#define ISOMER_STORE(type)                                           \
    do {                                                             \
        if (size == sizeof(type)) {                                  \
            type word;                                               \
            __builtin_memcpy(&word, source, sizeof word);            \
            __atomic_store_n((type*)mapped, word, __ATOMIC_RELEASE); \
            return;                                                  \
        }                                                            \
    } while (0)
ISOMER_ALWAYS_INLINE void isomer_store(char* mapped, const void* source, size_t size) {
    ISOMER_STORE(uint8_t);
    ISOMER_STORE(uint16_t);
    ISOMER_STORE(uint32_t);
    ISOMER_STORE(uint64_t);
    __builtin_memmove(mapped, source, size);
}

/* A get is complete when it returns, so nothing later may overtake it. */
#define ISOMER_LOAD(type)                                                             \
    do {                                                                              \
        if (size == sizeof(type)) {                                                   \
            const type word = __atomic_load_n((const type*)mapped, __ATOMIC_ACQUIRE); \
            __builtin_memcpy(dest, &word, sizeof word);                               \
            return;                                                                   \
        }                                                                             \
    } while (0)
ISOMER_ALWAYS_INLINE void isomer_load(void* dest, const char* mapped, size_t size) {
    ISOMER_LOAD(uint8_t);
    ISOMER_LOAD(uint16_t);
    ISOMER_LOAD(uint32_t);
    ISOMER_LOAD(uint64_t);
    __builtin_memmove(dest, mapped, size);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

/* A lane's sort is a kind of operation, an atomic's own operation, and a size. */
enum { ISOMER_PUT = 1, ISOMER_GET = 3, ISOMER_ATOMIC = 5 };
enum { ISOMER_SET = 1, ISOMER_ADD = 4, ISOMER_BIT_AND, ISOMER_BIT_OR, ISOMER_BIT_XOR };
ISOMER_ALWAYS_INLINE unsigned isomer_sort(unsigned kind, unsigned operation, size_t size) {
    return (unsigned)size << 16 | operation << 8 | kind;
}

/* Read each time, as a user-level thread may have moved to another. */
ISOMER_ALWAYS_INLINE const void* isomer_thread(void) {
    const void* thread;
#if defined __x86_64__
    __asm__ __volatile__("mov{q %%fs:0, %0| %0, QWORD PTR fs:0}" : "=r"(thread));
#elif defined __aarch64__
    __asm__ __volatile__("mrs %0, tpidr_el0" : "=r"(thread));
#else
    thread = __builtin_thread_pointer();
#endif
    return thread;
}

/* `data` and `dest` are null where the operation has none. */
ISOMER_ALWAYS_INLINE void isomer_fill(struct isomer_entry* entry, int pe, size_t offset,
                                      unsigned sort, const void* data, void* dest) {
    const size_t size = sort >> 16;
    entry->place = (uint64_t)(unsigned)pe << 32 | offset;
    if (data && size == 8) {
        __builtin_memcpy(entry->words, data, 8);
    } else if (data) {
        entry->words[0] = 0;
        __builtin_memcpy(entry->words, data, size);
    }
    if (dest) entry->words[1] = (uintptr_t)dest;
}

/* Whether the lane has taken the operation. A checked one of the same sort opened it. */
ISOMER_ALWAYS_INLINE int isomer_append(struct isomer_lane* lane, int pe, const void* address,
                                       unsigned sort, const void* data, void* dest) {
    struct isomer_entry* entry;
    size_t offset;
    if (__atomic_load_n(&lane->sort, __ATOMIC_RELAXED) != sort) return 0;
    entry = lane->next;
    offset = (uintptr_t)address - lane->start;
    if (entry == lane->end || offset >= lane->length) return 0;
    isomer_fill(entry, pe, offset, sort, data, dest);
    __atomic_store_n(&lane->next, entry + 1, __ATOMIC_RELEASE);
    return 1;
}

ISOMER_ALWAYS_INLINE int isomer_send(const struct isomer_shortcuts* facts, shmem_ctx_t ctx, int pe,
                                     const void* address, unsigned sort, const void* data,
                                     void* dest) {
    const struct isomer_lanes* lanes = facts->lanes;
    struct isomer_lane* lane;
    if (!lanes || !isomer_find_pe(ctx, &pe)) return 0;
    if (ctx != SHMEM_CTX_DEFAULT) lanes = ((const struct isomer_created_ctx*)ctx)->lanes;
    if (__atomic_load_n(&lanes->writer, __ATOMIC_ACQUIRE) != isomer_thread()) return 0;
    lane = __atomic_load_n(&lanes->by_pe[(unsigned)pe], __ATOMIC_ACQUIRE);
    return lane && isomer_append(lane, pe, address, sort, data, dest);
}

ISOMER_ALWAYS_INLINE int isomer_send_atomic(shmem_ctx_t ctx, unsigned operation,
                                            const void* address, const void* operand, size_t size,
                                            int pe) {
    return (uintptr_t)address % size == 0 &&
           isomer_send(&isomer_facts, ctx, pe, address, isomer_sort(ISOMER_ATOMIC, operation, size),
                       operand, 0);
}

/* A put has a `source`, and a non-blocking get a `dest`. */
ISOMER_ALWAYS_INLINE int isomer_send_small(shmem_ctx_t ctx, unsigned kind, const void* address,
                                           const void* source, void* dest, size_t count,
                                           size_t element, int pe) {
    return __builtin_constant_p(count) && count - 1 < ISOMER_LARGEST_SCALAR / element &&
           isomer_is_cpu_buffer(&isomer_facts, kind == ISOMER_PUT ? source : dest) &&
           isomer_send(&isomer_facts, ctx, pe, address, isomer_sort(kind, 0, count * element),
                       source, dest);
}

ISOMER_ALWAYS_INLINE void isomer_fence(void) { __atomic_thread_fence(__ATOMIC_RELEASE); }

/* Compilers' own full fences on x86 are mfence, or lock the word that a return reads next. */
ISOMER_ALWAYS_INLINE void isomer_quiet(void) {
#ifdef __x86_64__
    __asm__ __volatile__("lock or{l $0, -4(%%rsp)| DWORD PTR [rsp-4], 0}" : : : "memory", "cc");
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

ISOMER_ALWAYS_INLINE int isomer_has_room(const struct isomer_cursor* cursor, size_t size) {
    return cursor->written + size <= __atomic_load_n(&cursor->limit, __ATOMIC_RELAXED);
}

/* The reader has the lines ahead, so they are asked for early. Compilers emit x86's instruction
 * only when told the CPU's model, though none rejects it. */
ISOMER_ALWAYS_INLINE void isomer_publish(struct isomer_cursor* cursor, uint64_t written) {
    const uintptr_t ahead = cursor->origin + written + 1024;
#ifdef __x86_64__
    __asm__ __volatile__("prefetchw {(%0)|[%0]}" : : "r"(ahead));
#else
    __builtin_prefetch((const void*)ahead, 1);
#endif
    cursor->written = written;
    __atomic_store_n(cursor->published, written, __ATOMIC_RELEASE);
}

/* Sends a valid request that fits one frame, if its target's cursor has room. The frame is as
 * src/runtime/messages/frame.hpp has it. */
ISOMER_ALWAYS_INLINE int isomer_request(const struct isomer_shortcuts* facts, int handler,
                                        const uint64_t* args, size_t nargs, const void* source,
                                        size_t size, int pe) {
    const struct isomer_outbox* outbox = facts->outbox;
    const size_t frame_size = 8 + 8 * nargs + (size + 7) / 8 * 8;
    struct isomer_cursor* cursor;
    uint64_t written, *frame;
    size_t i;
    if (!outbox || (unsigned)handler >= outbox->handlers ||
        (unsigned)pe >= (unsigned)facts->world_size || nargs > 8 || size > 1024 || (nargs && !args))
        return 0;
    if (size && !isomer_is_cpu_buffer(facts, source)) return 0;
    cursor = &outbox->cursors[pe];
    if (__builtin_expect(!isomer_has_room(cursor, frame_size), 0)) return 0;
    written = cursor->written;
    frame = (uint64_t*)(cursor->origin + written);
    frame[0] =
        (uint64_t)(unsigned)handler << 32 | size << 16 | nargs << 8 | outbox->generation << 3;
    for (i = 0; i < nargs; ++i) frame[1 + i] = args[i];
    if (size) __builtin_memcpy(frame + 1 + nargs, source, size);
    isomer_publish(cursor, written + frame_size);
    return 1;
}

ISOMER_ALWAYS_INLINE int isomer_is_accessible(int pe) {
    return (unsigned)pe < (unsigned)isomer_facts.world_size && isomer_facts.all_accessible;
}

/* Whether `view` shows a scalar of this PE at `address`. */
ISOMER_ALWAYS_INLINE int isomer_shows(const struct isomer_view* view, const void* address) {
    return __builtin_expect(isomer_holds(&view->heap, (uintptr_t)address, 1), 1) ||
           isomer_holds(&view->statics, (uintptr_t)address, 1);
}

ISOMER_ALWAYS_INLINE int isomer_is_comparison(int cmp) {
    return cmp >= SHMEM_CMP_EQ && cmp <= SHMEM_CMP_LE;
}

/* Whether a value that is `less` than the wanted one, `equal`, or neither, satisfies `cmp`. */
ISOMER_ALWAYS_INLINE int isomer_meets(int less, int equal, int cmp) {
    switch (cmp) {
        case SHMEM_CMP_EQ: return equal;
        case SHMEM_CMP_NE: return !equal;
        case SHMEM_CMP_GT: return !less && !equal;
        case SHMEM_CMP_GE: return !less;
        case SHMEM_CMP_LT: return less;
        case SHMEM_CMP_LE: return less || equal;
        default: return 0;
    }
}

#ifdef __cplusplus
}
#endif
#pragma GCC diagnostic pop

#endif
