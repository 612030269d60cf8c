// What a reduction computes, and on what.
#pragma once

#include <cstdint>

namespace isomer::coll {

enum class Operator : std::uint8_t { bit_and, bit_or, bit_xor, max, min, sum, prod };

// clang-format off
enum class Scalar : std::uint8_t {
    uint8, uint16, uint32, uint64, int8, int16, int32, int64,
    real32, real64, long_real, complex32, complex64, real128
};
// clang-format on

}  // namespace isomer::coll
