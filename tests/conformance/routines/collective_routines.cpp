#include "collective_routines.hpp"

namespace conformance {
namespace {

// clang-format off
#define ARRAYS(T) static_cast<T*>(a.dest), static_cast<const T*>(a.source)
#define ACTIVE_SET a.start, a.log_stride, a.size
#define ON_TEAM(stem, T, kind, op, ...) \
    {"shmem_" #stem, type_of<T>, Collective::kind, Op::op, false, \
     [](const CollectiveArguments& a) { return shmem_##stem(a.team, ARRAYS(T), __VA_ARGS__); }},
#define ON_ACTIVE_SET(stem, T, kind, op, ...) \
    {"shmem_" #stem, type_of<T>, Collective::kind, Op::op, true, \
     [](const CollectiveArguments& a) { return shmem_##stem(ARRAYS(T), __VA_ARGS__, a.sync), 0; }},

#define MOVERS(before, after, T) \
    ON_TEAM(before##broadcast##after, T, broadcast, none, a.count, a.root) \
    ON_TEAM(before##collect##after, T, collect, none, a.count) \
    ON_TEAM(before##fcollect##after, T, fcollect, none, a.count) \
    ON_TEAM(before##alltoall##after, T, alltoall, none, a.count) \
    ON_TEAM(before##alltoalls##after, T, alltoalls, none, a.dest_stride, a.source_stride, a.count)
#define TYPED_MOVERS(name, T) MOVERS(name##_, , T)
#define SIZED_MOVERS(bits, T) \
    ON_ACTIVE_SET(broadcast##bits, T, broadcast, none, a.count, a.root, ACTIVE_SET) \
    ON_ACTIVE_SET(collect##bits, T, collect, none, a.count, ACTIVE_SET) \
    ON_ACTIVE_SET(fcollect##bits, T, fcollect, none, a.count, ACTIVE_SET) \
    ON_ACTIVE_SET(alltoall##bits, T, alltoall, none, a.count, ACTIVE_SET) \
    ON_ACTIVE_SET(alltoalls##bits, T, alltoalls, none, \
                  a.dest_stride, a.source_stride, a.count, ACTIVE_SET)

#define REDUCE(stem, T, op) ON_TEAM(stem##_reduce, T, reduce, op, a.count)
#define TO_ALL(stem, T, op) \
    ON_ACTIVE_SET(stem##_to_all, T, reduce, op, \
                  static_cast<int>(a.count), ACTIVE_SET, static_cast<T*>(a.work))
#define BITWISE(FORM, name, T) \
    FORM(name##_and, T, bit_and) FORM(name##_or, T, bit_or) FORM(name##_xor, T, bit_xor)
#define EXTREMES(FORM, name, T) FORM(name##_min, T, min) FORM(name##_max, T, max)
#define ARITHMETIC(FORM, name, T) FORM(name##_sum, T, sum) FORM(name##_prod, T, prod)

#define TEAM_BITWISE(name, T) BITWISE(REDUCE, name, T)
#define TEAM_EXTREMES(name, T) EXTREMES(REDUCE, name, T)
#define TEAM_ARITHMETIC(name, T) \
    ARITHMETIC(REDUCE, name, T) \
    ON_TEAM(name##_sum_inscan, T, inscan, sum, a.count) \
    ON_TEAM(name##_sum_exscan, T, exscan, sum, a.count)
#define OLD_COMPLEX(name, T) ARITHMETIC(TO_ALL, name, T)
#define OLD_REAL(name, T) OLD_COMPLEX(name, T) EXTREMES(TO_ALL, name, T)
#define OLD_INTEGER(name, T) OLD_REAL(name, T) BITWISE(TO_ALL, name, T)

constexpr Collective routines[] = {
    RMA_TYPES(TYPED_MOVERS)
    MOVERS(, mem, unsigned char)
    COLLECTIVE_SIZES(SIZED_MOVERS)
    BITWISE_REDUCTION_TYPES(TEAM_BITWISE)
    RMA_TYPES(TEAM_EXTREMES)
    RMA_TYPES(TEAM_ARITHMETIC)
    COMPLEX_TYPES(TEAM_ARITHMETIC)
    OLD_INTEGER_TYPES(OLD_INTEGER)
    REAL_TYPES(OLD_REAL)
    COMPLEX_TYPES(OLD_COMPLEX)
};
// clang-format on

}  // namespace

std::span<const Collective> collectives() { return routines; }

const Collective& collective_named(std::string_view name) {
    for (const Collective& routine : routines) {
        if (routine.name == name) return routine;
    }
    give_up(HERE, "the collective is in the table");
}

}  // namespace conformance
