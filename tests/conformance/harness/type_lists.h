// The specification's tables of types. Each list calls X(name in routines, C type).
#pragma once

// clang-format off
#define REAL_TYPES(X) X(float, float) X(double, double) X(longdouble, long double)
#define COMPLEX_TYPES(X) X(complexf, float _Complex) X(complexd, double _Complex)

#define BITWISE_AMO_TYPES(X) \
    X(uint, unsigned) X(ulong, unsigned long) X(ulonglong, unsigned long long) \
    X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define OLD_AMO_TYPES(X) X(int, int) X(long, long) X(longlong, long long)
#define REAL_AMO_TYPES(X) X(float, float) X(double, double)
#define STANDARD_AMO_TYPES(X) \
    OLD_AMO_TYPES(X) BITWISE_AMO_TYPES(X) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define EXTENDED_AMO_TYPES(X) STANDARD_AMO_TYPES(X) REAL_AMO_TYPES(X)

#define SHORT_TYPES(X) X(short, short) X(ushort, unsigned short)
#define OLD_INTEGER_TYPES(X) X(short, short) OLD_AMO_TYPES(X)

#define BITWISE_REDUCTION_TYPES(X) \
    BITWISE_AMO_TYPES(X) X(uchar, unsigned char) X(ushort, unsigned short) X(size, size_t) \
    X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define RMA_TYPES(X) \
    BITWISE_REDUCTION_TYPES(X) OLD_INTEGER_TYPES(X) REAL_TYPES(X) \
    X(char, char) X(schar, signed char) X(ptrdiff, ptrdiff_t)

// The routines named by a number of bits, each with a type of that size.
#define RMA_SIZES(X) \
    X(8, uint8_t) X(16, uint16_t) X(32, uint32_t) X(64, uint64_t) X(128, double _Complex)
#define COLLECTIVE_SIZES(X) X(32, uint32_t) X(64, uint64_t)
// clang-format on
