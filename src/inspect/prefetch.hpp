// Hints that start a cache miss early. Any address will do, even null.
#pragma once

namespace isomer::inspect {

// gcc drops the calls of a function that only prefetches, unless something in it is volatile.
inline void prefetch_to_read(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");
}

// Otherwise a line that another core has written arrives shared, and the write waits for that core
// a second time. Compilers emit x86's instruction for this only when told of the processor.
inline void prefetch_to_write(const void* address) {
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
    asm volatile("");
#endif
}

}  // namespace isomer::inspect
