// Random choices that every PE makes alike, and memory with a model of every PE's copy.
#pragma once

#include <shmem.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace model {

using Word = std::uint64_t;
using Byte = unsigned char;
using Bytes = std::vector<Byte>;

inline constexpr int most_strands = 3;
inline constexpr int steps_per_epoch = 160;

inline int me = 0;
inline int npes = 1;

// How far this thread has come, for messages.
struct Position {
    long epoch;
    int strand;
    int step;
};
inline thread_local Position position{};

// SplitMix64's finalizer.
constexpr Word mix(Word bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

class Random {
public:
    explicit Random(Word seed) : state_(mix(seed)) {}

    Word bits() { return mix(state_ += 0x9e3779b97f4a7c15); }
    template <class Count>
    Count below(Count limit) {
        return static_cast<Count>(bits() % static_cast<Word>(limit));
    }
    bool one_in(int chances) { return below(chances) == 0; }
    // From 1 to `most`, with every order of magnitude as likely.
    std::size_t size(std::size_t most) {
        const std::size_t least = std::size_t{1} << below(std::bit_width(most));
        return std::min(most, least + below(least));
    }
    void fill(Byte* bytes, std::size_t size) {
        std::size_t at = 0;
        for (Word word = bits(); at + sizeof word <= size; at += sizeof word, word = bits())
            std::memcpy(bytes + at, &word, sizeof word);
        for (; at < size; ++at) bytes[at] = static_cast<Byte>(bits());
    }

private:
    Word state_;
};

inline void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "model: PE %d, epoch %ld, strand %d, step %d: %s\n", me, position.epoch,
                 position.strand, position.step, what);
    shmem_global_exit(EXIT_FAILURE);
}

inline void require_equal(const void* found, const void* expected, std::size_t size,
                          const char* what) {
    if (std::memcmp(found, expected, size) == 0) return;
    const auto* first = static_cast<const Byte*>(found);
    const auto [wrong, right] =
        std::mismatch(first, first + size, static_cast<const Byte*>(expected));
    std::vector<char> text(200);
    std::snprintf(text.data(), text.size(), "byte %td of %zu in %s is %d, not %d", wrong - first,
                  size, what, *wrong, *right);
    require(false, text.data());
}

struct Region {
    Region() = default;
    // Over zeroed symmetric memory.
    Region(void* its_start, std::size_t its_size)
        : start(static_cast<Byte*>(its_start)), size(its_size), model(npes, Bytes(size)) {
        require(start != nullptr, "an allocation failed");
    }

    template <class T>
    T* real(std::size_t index) const {
        return reinterpret_cast<T*>(start) + index;
    }
    template <class T>
    T* modelled(int pe, std::size_t index) {
        return reinterpret_cast<T*>(model[pe].data()) + index;
    }
    void check(const char* what) const { require_equal(start, model[me].data(), size, what); }

    Byte* start = nullptr;
    std::size_t size = 0;
    std::vector<Bytes> model;
};

inline Region allocate_region(std::size_t size) { return {shmem_calloc(size, 1), size}; }

}  // namespace model
