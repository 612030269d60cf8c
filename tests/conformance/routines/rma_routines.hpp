// Every put and get routine, behind one signature.
#pragma once

#include <span>

#include "../harness/values.hpp"

namespace conformance {

// Each routine takes the arguments that it has. Strides and counts are in elements.
struct Transfer {
    shmem_ctx_t context;
    void* dest;
    const void* source;
    std::ptrdiff_t dest_stride;
    std::ptrdiff_t source_stride;
    std::size_t block_size;
    std::size_t count;
    std::uint64_t* signal;
    std::uint64_t signal_value;
    int signal_op;
    int pe;
};

struct RmaRoutine {
    enum Direction { put, get };
    enum Shape { single, contiguous, signalling, strided, blocked };
    enum Completion { blocking, nonblocking };

    const char* name;
    const Type* type;
    bool takes_context;
    Direction direction;
    Shape shape;
    Completion completion;
    void (*call)(const Transfer&);
};

std::span<const RmaRoutine> rma_routines();

}  // namespace conformance
