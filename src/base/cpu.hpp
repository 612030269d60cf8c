#pragma once

#include <bit>
#include <cstddef>

namespace isomer {

// 32-bit operands travel in the low bytes of 64-bit words.
static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t cache_line = 64;

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;

// `alignment` is a power of two.
constexpr std::size_t align_down(std::size_t value, std::size_t alignment) {
    return value & ~(alignment - 1);
}
constexpr std::size_t align_up(std::size_t value, std::size_t alignment) {
    return align_down(value + alignment - 1, alignment);
}

inline void cpu_relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

}  // namespace isomer
