#pragma once

#include <atomic>
#include <bit>
#include <cstddef>

// Without optimisation, forced inlining only multiplies the code. gcc then keeps the branches that
// constant arguments rule out, and warns of what they would do.
#ifndef __OPTIMIZE__
#define always_inline unused
#endif

namespace isomer {

// 32-bit operands travel in the low bytes of 64-bit words.
static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t cache_line = 64;

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;

// std::has_single_bit calls a function where the build cannot assume a popcount instruction.
constexpr bool is_power_of_two(std::size_t value) { return (value ^ (value - 1)) > value - 1; }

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

// A sequentially consistent fence. gcc's locks the word at the top of the stack, and so stalls the
// return that reads it next, which nearly doubles the cost. Any other word orders memory as well.
inline void full_fence() {
#if defined(__x86_64__)
    asm volatile("lock orl $0, -4(%%rsp)" ::: "memory", "cc");
#else
    std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace isomer
