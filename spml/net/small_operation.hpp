// A put, get or atomic that could be an entry of a run.
#pragma once

#include <isomer/inline.h>

#include "spml/net/wire.hpp"

namespace isomer::spml::net {

struct SmallOperation {
    static bool suits(std::size_t size) { return size - 1 < largest_in_run; }
    static bool suits(const Atomic& atomic) { return atomic.op != AtomicOp::compare_swap; }

    static SmallOperation put(const void* source, std::size_t size) {
        return {RecordKind::put, {}, size, source, nullptr};
    }
    static SmallOperation get(void* dest, std::size_t size) {
        return {RecordKind::get, {}, size, nullptr, dest};
    }
    static SmallOperation of(const Atomic& atomic, void* fetched) {
        return {fetched != nullptr ? RecordKind::fetching_atomic : RecordKind::atomic, atomic.op,
                atomic.width, &atomic.operand, fetched};
    }

    unsigned sort() const {
        return isomer_sort(static_cast<unsigned>(kind), static_cast<unsigned>(op), size);
    }

    RecordKind kind;
    AtomicOp op;
    std::size_t size;
    const void* data;  // A put's bytes, or an operand.
    void* dest;        // Of the answer.
};

static_assert(largest_in_run == ISOMER_LARGEST_SCALAR && ISOMER_PUT == int(RecordKind::put) &&
              ISOMER_GET == int(RecordKind::get) && ISOMER_ATOMIC == int(RecordKind::atomic));
static_assert(ISOMER_SET == int(AtomicOp::set) && ISOMER_ADD == int(AtomicOp::add) &&
              ISOMER_BIT_AND == int(AtomicOp::bit_and) && ISOMER_BIT_OR == int(AtomicOp::bit_or) &&
              ISOMER_BIT_XOR == int(AtomicOp::bit_xor));

}  // namespace isomer::spml::net
