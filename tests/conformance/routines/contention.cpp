// Every PE, near or far, updates the same words at once.
#include <array>
#include <cmath>
#include <limits>

#include "../harness/harness.hpp"

using namespace conformance;

CASE(atomic, no_lost_updates) {
    constexpr int rounds = 400;
    static std::array<int, 2> halves;  // Of one 64-bit word.
    const Symmetric<long> total;
    const Symmetric<std::uint64_t> signal;
    const Context context;
    for (int round = 0; round < rounds; ++round) {
        shmem_long_atomic_add(total, 1L << 32, 0);
        shmem_ctx_long_atomic_inc(context, total, 0);
        shmem_int_atomic_inc(&halves[0], npes - 1);
        shmem_int_atomic_add(&halves[1], -1, npes - 1);
        shmem_signal_add(signal, 3, 0);
        // A round trip keeps the PEs that share the target's memory from finishing first.
        if (round % 8 == 0) shmem_long_atomic_fetch_add(total, 0, round / 8 % npes);
    }
    shmem_ctx_quiet(context);
    shmem_barrier_all();
    const long updates = static_cast<long>(rounds) * npes;
    CHECK_EQUAL(*total, me == 0 ? (updates << 32) + updates : 0);
    CHECK_EQUAL(shmem_signal_fetch(signal), me == 0 ? 3 * updates : 0);
    CHECK_EQUAL(halves[0], me == npes - 1 ? updates : 0);
    CHECK_EQUAL(halves[1], me == npes - 1 ? -updates : 0);
}

CASE(atomic, every_ticket_is_drawn_once) {
    constexpr int draws = 90;
    const Symmetric<int> counter;
    const Symmetric<int> holders(draws * npes);
    std::array<int, draws> tickets{};
    for (int i = 0; i < draws; i += 3) {
        tickets.at(i) = shmem_int_atomic_fetch_inc(counter, 0);
        shmem_int_atomic_fetch_add_nbi(&tickets.at(i + 1), counter, 1, 0);
        int found = tickets.at(i) + 1;
        int guess = 0;
        do {
            guess = found;
            found = shmem_int_atomic_compare_swap(counter, guess, guess + 1, 0);
        } while (found != guess);
        tickets.at(i + 2) = found;
    }
    shmem_quiet();
    for (const int ticket : tickets) {
        REQUIRE(0 <= ticket && ticket < draws * npes);
        shmem_int_atomic_inc(&holders[ticket], 0);
    }
    shmem_barrier_all();
    for (int ticket = 0; me == 0 && ticket < draws * npes; ++ticket)
        CHECK_EQUAL(holders[ticket], 1);
}

// Whatever goes in comes out exactly once, or is what remains.
CASE(atomic, swaps_conserve_values) {
    constexpr int rounds = 60;
    static double word, balance, total;
    for (int round = 0; round < rounds; ++round) {
        const double mine = (me * rounds + round) * 1.5 + 1;
        balance += mine - shmem_double_atomic_swap(&word, mine, 0);
    }
    shmem_barrier_all();
    shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &total, &balance, 1);
    CHECK_EQUAL(shmem_double_atomic_fetch(&word, 0), total);
}

CASE(atomic, each_pe_owns_one_bit) {
    const Symmetric<std::uint32_t> words((npes + 31) / 32);
    std::uint32_t* word = &words[me / 32];
    const std::uint32_t bit = 1U << me % 32;
    for (int round = 0; round < 20; ++round) {
        CHECK_EQUAL(shmem_uint32_atomic_fetch_or(word, bit, 0) & bit, 0);
        CHECK_EQUAL(shmem_uint32_atomic_fetch_xor(word, bit, 0) & bit, bit);
        CHECK_EQUAL(shmem_uint32_atomic_fetch_xor(word, bit, 0) & bit, 0);
        CHECK_EQUAL(shmem_uint32_atomic_fetch_and(word, ~bit, 0) & bit, bit);
    }
}

CASE(atomic, wrapping_and_special_values) {
    static std::array<std::uint32_t, 2> halves = {UINT32_MAX, 5};
    static float real;
    CHECK_EQUAL(shmem_uint32_atomic_fetch_inc(&halves[0], next_pe()), UINT32_MAX);
    CHECK_EQUAL(shmem_uint32_atomic_fetch(&halves[0], next_pe()), 0);
    CHECK_EQUAL(shmem_uint32_atomic_fetch(&halves[1], next_pe()), 5);

    using Limits = std::numeric_limits<float>;
    CHECK_EQUAL(shmem_float_atomic_swap(&real, -0.0F, next_pe()), 0);
    CHECK(std::signbit(shmem_float_atomic_swap(&real, Limits::quiet_NaN(), next_pe())));
    CHECK(std::isnan(shmem_float_atomic_swap(&real, Limits::denorm_min(), next_pe())));
    CHECK_EQUAL(shmem_float_atomic_fetch(&real, next_pe()), Limits::denorm_min());
}
