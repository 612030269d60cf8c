// Arrays whose element type is known only at run time. One test body then serves every type of
// a routine family, which keeps the suite quick to compile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "harness.hpp"
#include "type_lists.h"

namespace conformance {

enum class Op { none, bit_and, bit_or, bit_xor, min, max, sum, prod };

// Names a reproducible array: one of `parties` operands of `op`. The values use as much of the
// type's width as they can while combining them in any order is exact and cannot overflow.
struct Draw {
    std::uint64_t key;
    Op op = Op::none;
    int party = 0;
    int parties = 1;
};

struct Type {
    std::size_t size;
    void (*fill)(void* array, std::size_t count, const Draw& draw);
    void (*combine)(void* into, const void* operand, std::size_t count, Op op);
    void (*assign)(void* element, long double value);
    bool (*equal)(const void* element, const void* other);
    std::string (*text)(const void* element);
};

template <class T>
struct TypeOf {
    static const Type type;
};
template <class T>
constexpr const Type* type_of = &TypeOf<T>::type;

// Every type in the specification's tables is one of these.
// clang-format off
#define FUNDAMENTAL_TYPES(X) \
    X(char, char) X(schar, signed char) X(uchar, unsigned char) SHORT_TYPES(X) OLD_AMO_TYPES(X) \
    X(uint, unsigned) X(ulong, unsigned long) X(ulonglong, unsigned long long) \
    REAL_TYPES(X) COMPLEX_TYPES(X)
// clang-format on
#define DECLARE_TYPE(name, T) \
    template <>               \
    const Type TypeOf<T>::type;
FUNDAMENTAL_TYPES(DECLARE_TYPE)
#undef DECLARE_TYPE

using Bytes = std::vector<unsigned char>;

Bytes drawn(const Type* type, std::size_t count, const Draw& draw);

// Reports the first element that differs.
void check_array(Place place, const char* expression, const Type* type, const void* found,
                 const void* expected, std::size_t count);

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit = 16) {
    return (bytes + unit - 1) / unit * unit;
}

}  // namespace conformance

#define CHECK_ARRAY(type, found, expected, count) \
    ::conformance::check_array(HERE, #found, (type), (found), (expected), (count))
#define CHECK_BYTES(found, expected, count) \
    CHECK_ARRAY(::conformance::type_of<unsigned char>, found, expected, count)
