#include "inspect/check/overlap.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "inspect/check/objects.hpp"

namespace isomer::inspect::check {
namespace {

bool overlap(const Area& one, const Area& other) {
    if (one.block == 0 || other.block == 0) return false;
    const Span ones = Span::of(one);
    const Span others = Span::of(other);
    if (!ones.holds(others.start) && !others.holds(ones.start)) return false;

    // Both lists of blocks, upwards.
    for (std::size_t i = 0, j = 0; i < one.count && j < other.count;) {
        const Span first = {ones.start + i * std::abs(one.stride), one.block};
        const Span second = {others.start + j * std::abs(other.stride), other.block};
        if (first.holds(second.start) || second.holds(first.start)) return true;
        ++(first.start < second.start ? i : j);
    }
    return false;
}

[[noreturn]] void reject(const Area& one, const Area& other, const char* remedy) {
    fail("{} ({} bytes at {}) overlaps {} ({} bytes at {}): {}", one.name, Span::of(one).size,
         one.start, other.name, Span::of(other).size, other.start, remedy);
}

}  // namespace

void require_apart(const Area& one, const Area& other) {
    if (overlap(one, other)) reject(one, other, "they must be apart");
}

void require_same_or_apart(const Area& one, const Area& other) {
    if (one.start == other.start && one.stride == other.stride) return;
    if (overlap(one, other)) reject(one, other, "they must be the same or apart");
}

}  // namespace isomer::inspect::check
