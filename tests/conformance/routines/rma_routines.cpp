#include "rma_routines.hpp"

namespace conformance {
namespace {

#define DEST(T) static_cast<T*>(t.dest)
#define SOURCE(T) static_cast<const T*>(t.source)
#define ENTRY(name, T, takes_context, direction, shape, completion, call) \
    {name,                                                                \
     type_of<T>,                                                          \
     takes_context,                                                       \
     RmaRoutine::direction,                                               \
     RmaRoutine::shape,                                                   \
     RmaRoutine::completion,                                              \
     [](const Transfer& t) { call; }},

// clang-format off
#define BOTH_FORMS(stem, T, direction, shape, completion, ...) \
    ENTRY("shmem_" #stem, T, false, direction, shape, completion, \
          shmem_##stem(DEST(T), SOURCE(T), __VA_ARGS__, t.pe)) \
    ENTRY("shmem_ctx_" #stem, T, true, direction, shape, completion, \
          shmem_ctx_##stem(t.context, DEST(T), SOURCE(T), __VA_ARGS__, t.pe))

#define CONTIGUOUS(puts, gets, T) \
    BOTH_FORMS(puts, T, put, contiguous, blocking, t.count) \
    BOTH_FORMS(gets, T, get, contiguous, blocking, t.count) \
    BOTH_FORMS(puts##_nbi, T, put, contiguous, nonblocking, t.count) \
    BOTH_FORMS(gets##_nbi, T, get, contiguous, nonblocking, t.count) \
    BOTH_FORMS(puts##_signal, T, put, signalling, blocking, \
               t.count, t.signal, t.signal_value, t.signal_op) \
    BOTH_FORMS(puts##_signal_nbi, T, put, signalling, nonblocking, \
               t.count, t.signal, t.signal_value, t.signal_op)

#define STRIDED(iput, iget, ibput, ibget, T) \
    BOTH_FORMS(iput, T, put, strided, blocking, t.dest_stride, t.source_stride, t.count) \
    BOTH_FORMS(iget, T, get, strided, blocking, t.dest_stride, t.source_stride, t.count) \
    BOTH_FORMS(ibput, T, put, blocked, blocking, \
               t.dest_stride, t.source_stride, t.block_size, t.count) \
    BOTH_FORMS(ibget, T, get, blocked, blocking, \
               t.dest_stride, t.source_stride, t.block_size, t.count)

// A header may inline p and g, so they are also called through their addresses.
template <class Function>
Function* by_address(Function* function) {
    Function* volatile opaque = function;
    return opaque;
}

#define SINGLE(name, T) \
    ENTRY("shmem_" #name "_p", T, false, put, single, blocking, \
          shmem_##name##_p(DEST(T), *SOURCE(T), t.pe)) \
    ENTRY("shmem_" #name "_g", T, false, get, single, blocking, \
          *DEST(T) = shmem_##name##_g(SOURCE(T), t.pe)) \
    ENTRY("&shmem_" #name "_p", T, false, put, single, blocking, \
          by_address(shmem_##name##_p)(DEST(T), *SOURCE(T), t.pe)) \
    ENTRY("&shmem_" #name "_g", T, false, get, single, blocking, \
          *DEST(T) = by_address(shmem_##name##_g)(SOURCE(T), t.pe)) \
    ENTRY("shmem_ctx_" #name "_p", T, true, put, single, blocking, \
          shmem_ctx_##name##_p(t.context, DEST(T), *SOURCE(T), t.pe)) \
    ENTRY("shmem_ctx_" #name "_g", T, true, get, single, blocking, \
          *DEST(T) = shmem_ctx_##name##_g(t.context, SOURCE(T), t.pe))

#define TYPED(name, T) \
    SINGLE(name, T) \
    CONTIGUOUS(name##_put, name##_get, T) \
    STRIDED(name##_iput, name##_iget, name##_ibput, name##_ibget, T)
#define SIZED(bits, T) \
    CONTIGUOUS(put##bits, get##bits, T) \
    STRIDED(iput##bits, iget##bits, ibput##bits, ibget##bits, T)

constexpr RmaRoutine routines[] = {
    RMA_TYPES(TYPED)
    RMA_SIZES(SIZED)
    CONTIGUOUS(putmem, getmem, unsigned char)
};
// clang-format on

}  // namespace

std::span<const RmaRoutine> rma_routines() { return routines; }

}  // namespace conformance
