#include "values.hpp"

#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>

namespace conformance {
namespace {

template <class T>
constexpr bool is_complex = std::is_same_v<T, float _Complex> || std::is_same_v<T, double _Complex>;

// A whole number of at most `width` bits, and of either sign if T has both.
template <class T>
T bounded(std::uint64_t bits, int width) {
    const auto magnitude = static_cast<T>(width > 0 ? bits >> (64 - width) : 0);
    return std::is_signed_v<T> && bits % 2 == 1 ? static_cast<T>(-magnitude) : magnitude;
}

template <class T>
T real_operand(std::uint64_t bits, std::size_t index, const Draw& draw) {
    constexpr int digits = std::numeric_limits<T>::digits;
    if (draw.op == Op::sum) {
        const auto carries = static_cast<int>(std::bit_width(unsigned(draw.parties)));
        return bounded<T>(bits, digits - carries);
    }
    if (draw.op == Op::prod) {
        // Three parties give each element a factor, with bits to spare for a complex product.
        if ((index + draw.party) % draw.parties >= 3) return 1;
        const T factor = bounded<T>(bits, digits / 3 - (std::is_integral_v<T> ? 0 : 1));
        return factor == 0 ? 1 : factor;
    }
    if constexpr (std::is_integral_v<T>) {
        // Biased, or a few operands would leave all zeros or all ones.
        if (draw.op == Op::bit_and) bits |= mix(bits, 0) | mix(bits, 1);
        if (draw.op == Op::bit_or) bits &= mix(bits, 0) & mix(bits, 1);
        return static_cast<T>(bits);
    } else {
        return bounded<T>(bits, digits) / 8;
    }
}

template <class T>
void fill(void* array, std::size_t count, const Draw& draw) {
    const std::uint64_t key = mix(draw.key, draw.party);
    T* elements = static_cast<T*>(array);
    for (std::size_t i = 0; i < count; ++i) {
        if constexpr (is_complex<T>) {
            using Part = std::conditional_t<sizeof(T) == 2 * sizeof(float), float, double>;
            const bool unit = draw.op == Op::prod && (i + draw.party) % draw.parties >= 3;
            __real__ elements[i] = unit ? 0 : real_operand<Part>(mix(key, i), i, draw);
            __imag__ elements[i] = real_operand<Part>(mix(~key, i), i, draw);
        } else {
            elements[i] = real_operand<T>(mix(key, i), i, draw);
        }
    }
}

template <class T>
T combined(T first, T second, Op op) {
    if constexpr (std::is_integral_v<T>) {
        if (op == Op::bit_and) return first & second;
        if (op == Op::bit_or) return first | second;
        if (op == Op::bit_xor) return first ^ second;
    }
    if constexpr (!is_complex<T>) {
        if (op == Op::min) return first < second ? first : second;
        if (op == Op::max) return first > second ? first : second;
    }
    if (op == Op::sum) return static_cast<T>(first + second);
    if (op == Op::prod) return static_cast<T>(first * second);
    return second;
}

template <class T>
void combine(void* into, const void* operand, std::size_t count, Op op) {
    T* results = static_cast<T*>(into);
    for (std::size_t i = 0; i < count; ++i) {
        results[i] = combined(results[i], static_cast<const T*>(operand)[i], op);
    }
}

template <class T>
void assign(void* element, long double value) {
    *static_cast<T*>(element) = static_cast<T>(value);
}

template <class T>
bool equal(const void* element, const void* other) {
    return *static_cast<const T*>(element) == *static_cast<const T*>(other);
}

template <class T>
std::string text(const void* element) {
    const T value = *static_cast<const T*>(element);
    if constexpr (is_complex<T>) {
        return "(" + std::to_string(__real__ value) + ", " + std::to_string(__imag__ value) + ")";
    } else {
        return std::to_string(value);
    }
}

}  // namespace

#define DEFINE_TYPE(name, T) \
    template <>              \
    const Type TypeOf<T>::type{sizeof(T), fill<T>, combine<T>, assign<T>, equal<T>, text<T>};
FUNDAMENTAL_TYPES(DEFINE_TYPE)

Bytes drawn(const Type* type, std::size_t count, const Draw& draw) {
    Bytes array(count * type->size);
    type->fill(array.data(), count, draw);
    return array;
}

void check_array(Place place, const char* expression, const Type* type, const void* found,
                 const void* expected, std::size_t count) {
    if (count == 0 || std::memcmp(found, expected, count * type->size) == 0) return;
    // Padding and the sign of zero may differ between equal values.
    for (std::size_t i = 0; i < count; ++i) {
        const void* is = static_cast<const char*>(found) + i * type->size;
        const void* ought = static_cast<const char*>(expected) + i * type->size;
        if (type->equal(is, ought)) continue;
        return fail(place, "element " + std::to_string(i) + " of " + expression + " is " +
                               type->text(is) + ", not " + type->text(ought));
    }
    // A late write mended it between the two readings, unless the type allows for the difference.
    if (std::memcmp(found, expected, count * type->size) == 0) {
        fail(place, std::string(expression) + " changed while it was being checked");
    }
}

}  // namespace conformance
