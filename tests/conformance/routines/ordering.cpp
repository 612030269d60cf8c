// Fence, quiet and put-with-signal: what must have arrived once a flag has.
#include <algorithm>
#include <array>
#include <cstring>

#include "../harness/values.hpp"

using namespace conformance;

namespace {

constexpr std::size_t largest = (3 << 20) + 5;

struct Message {
    shmem_ctx_t context;
    unsigned char* dest;
    const unsigned char* source;
    std::size_t size;
    std::uint64_t* flag;
    std::uint64_t round;
    int pe;
};

void fence_and_flag(const Message& m) {
    shmem_ctx_fence(m.context);
    shmem_ctx_uint64_atomic_set(m.context, m.flag, m.round, m.pe);
}

// Each PE sends the next one messages of growing size, and checks those it gets the moment that
// their flag shows. Successive rounds send different parts of one array, so old data is noticed.
void check_messages(void (*send)(const Message&), shmem_ctx_t context = SHMEM_CTX_DEFAULT,
                    std::size_t size_limit = largest) {
    static const Bytes data = drawn(type_of<long>, largest / sizeof(long) + 100, {1});
    static std::uint64_t flag, acknowledged, round;
    auto* dest = static_cast<unsigned char*>(shmem_malloc(size_limit));
    REQUIRE(dest != nullptr);
    std::vector<std::size_t> sizes;
    for (std::size_t size = 1; size < 300'000; size = size * 2 + sizes.size() % 2) {
        if (size < size_limit) sizes.push_back(size);
    }
    sizes.push_back(size_limit);

    for (const std::size_t size : sizes) {
        const Trying trying("%zu bytes", size);
        const unsigned char* source = &data[++round % 512];
        send({context, dest, source, size, &flag, round, next_pe()});
        shmem_uint64_wait_until(&flag, SHMEM_CMP_EQ, round);
        CHECK_EQUAL(dest[size - 1], source[size - 1]);
        CHECK_BYTES(dest, source, size);
        shmem_ctx_quiet(context);
        shmem_uint64_atomic_set(&acknowledged, round, previous_pe());
        shmem_uint64_wait_until(&acknowledged, SHMEM_CMP_GE, round);
    }
    shmem_free(dest);
}

}  // namespace

CASE(order, fence_after_put) {
    check_messages([](const Message& m) {
        shmem_putmem(m.dest, m.source, m.size, m.pe);
        shmem_fence();
        shmem_uint64_atomic_inc(m.flag, m.pe);
    });
}

CASE(order, fence_after_nonblocking_put) {
    const Context context;
    check_messages(
        [](const Message& m) {
            shmem_ctx_putmem_nbi(m.context, m.dest, m.source, m.size, m.pe);
            shmem_ctx_fence(m.context);
            shmem_ctx_uint64_atomic_swap(m.context, m.flag, m.round, m.pe);
        },
        context);
}

CASE(order, fence_after_strided_puts) {
    check_messages(
        [](const Message& m) {
            shmem_iput8(m.dest, m.source, 2, 2, (m.size + 1) / 2, m.pe);
            shmem_ibput8(m.dest + 1, m.source + 1, 2, 2, 1, m.size / 2, m.pe);
            fence_and_flag(m);
        },
        SHMEM_CTX_DEFAULT, 1025);
}

// Small and large puts may travel by different routes. The later one has to win either way.
CASE(order, fence_between_puts_to_one_place) {
    check_messages(
        [](const Message& m) {
            const std::size_t last = m.size - 1;
            shmem_uchar_p(m.dest, ~m.source[0], m.pe);
            shmem_fence();
            Bytes all_but_the_end(m.source, m.source + m.size);
            all_but_the_end[last] ^= 0xff;
            shmem_putmem(m.dest, all_but_the_end.data(), m.size, m.pe);
            shmem_fence();
            shmem_uchar_p(m.dest + last, m.source[last], m.pe);
            fence_and_flag(m);
        },
        SHMEM_CTX_DEFAULT, (1 << 20) + 1);
}

CASE(order, put_with_signal) {
    check_messages([](const Message& m) {
        shmem_putmem_signal(m.dest, m.source, m.size, m.flag, m.round, SHMEM_SIGNAL_SET, m.pe);
    });
}

CASE(order, nonblocking_put_with_signal) {
    const Context context(SHMEM_CTX_PRIVATE);
    check_messages(
        [](const Message& m) {
            shmem_ctx_putmem_signal_nbi(m.context, m.dest, m.source, m.size, m.flag, 1,
                                        SHMEM_SIGNAL_ADD, m.pe);
        },
        context);
}

CASE(order, fence_between_atomics_and_puts) {
    constexpr int words = 30;
    const Symmetric<long> array(words);
    for (int i = 0; i < words; ++i) {
        shmem_long_p(&array[i], 1000, next_pe());
        shmem_fence();
        shmem_long_atomic_add(&array[i], i, next_pe());
        shmem_fence();
        CHECK_EQUAL(shmem_long_atomic_fetch_inc(&array[i], next_pe()), 1000 + i);
        shmem_long_atomic_set(&array[i], -1, next_pe());
        shmem_fence();
        shmem_long_p(&array[i], i, next_pe());
    }
    shmem_barrier_all();
    for (int i = 0; i < words; ++i) CHECK_EQUAL(array[i], i);
}

CASE(order, signals_from_every_pe_add_up) {
    constexpr std::size_t words = 500;
    const Symmetric<long> inbox(words * npes);
    static std::uint64_t arrivals;
    const Bytes mine = drawn(type_of<long>, words, {.key = 1, .party = me});
    for (int pe = 0; pe < npes; ++pe) {
        shmem_put64_signal_nbi(&inbox[me * words], mine.data(), words, &arrivals, 1,
                               SHMEM_SIGNAL_ADD, pe);
    }
    CHECK_EQUAL(shmem_signal_wait_until(&arrivals, SHMEM_CMP_GE, npes), npes);
    for (int pe = 0; pe < npes; ++pe) {
        const Bytes theirs = drawn(type_of<long>, words, {.key = 1, .party = pe});
        CHECK_ARRAY(type_of<long>, &inbox[pe * words], theirs.data(), words);
    }
    shmem_quiet();
}

// After a quiet the data is there for everyone: a third PE hears of it and fetches it.
CASE(order, quiet_completes_for_all_to_see) {
    constexpr std::size_t words = 9000;
    const Symmetric<long> array(words);
    const Symmetric<int> flag;
    const Team reversed(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
    const Context team_context(reversed, 0);
    const int target = next_pe();
    const int target_in_team = npes - 1 - target;
    for (int round = 1; round <= 8; ++round) {
        const Trying trying("round %d", round);
        const std::size_t count = round <= 4 ? 2 : words;
        Bytes sent = drawn(type_of<long>, count, {.key = mix(round, 0), .party = me});
        if (round % 4 < 2) {
            shmem_put64_nbi(array, sent.data(), count, target);
            round % 2 == 0 ? shmem_quiet() : shmem_pe_quiet(&target, 1);
        } else {
            shmem_ctx_put64_nbi(team_context, array, sent.data(), count, target_in_team);
            round % 2 == 0 ? shmem_ctx_quiet(team_context)
                           : shmem_ctx_pe_quiet(team_context, &target_in_team, 1);
        }
        std::memset(sent.data(), 0, sent.size());
        shmem_int_atomic_set(flag, round, previous_pe());

        shmem_int_wait_until(flag, SHMEM_CMP_EQ, round);
        Bytes seen(sent.size());
        shmem_get64(seen.data(), array, count, (me + 2) % npes);
        const Bytes expected = drawn(type_of<long>, count, {.key = mix(round, 0), .party = target});
        CHECK_ARRAY(type_of<long>, seen.data(), expected.data(), count);
        shmem_barrier_all();
    }
}

// Without the quiet every PE could miss its flag, by looking while the puts are in store buffers.
CASE(order, quiet_completes_before_later_reads) {
    constexpr int rounds = 300;
    const Symmetric<int> flag;
    const Symmetric<int> seen(rounds);
    for (int round = 0; round < rounds; ++round) {
        shmem_sync_all();
        shmem_int_atomic_set(flag, round + 1, next_pe());
        shmem_quiet();
        seen[round] = shmem_int_atomic_fetch(flag, me) > round ? 1 : 0;
    }
    shmem_int_max_reduce(SHMEM_TEAM_WORLD, seen, seen, rounds);
    CHECK_EQUAL(std::count(&seen[0], &seen[rounds], 0), 0);
}

CASE(order, pe_quiet_completes_gets) {
    const Symmetric<long> number;
    *number = 100 + me;
    shmem_sync_all();
    std::vector<long> numbers(npes);
    std::vector<int> pes;
    for (int pe = npes - 1; pe >= 0; --pe) {
        shmem_long_get_nbi(&numbers[pe], number, 1, pe);
        pes.push_back(pe);
    }
    shmem_pe_quiet(nullptr, 0);
    shmem_pe_quiet(pes.data(), pes.size());
    for (int pe = 0; pe < npes; ++pe) CHECK_EQUAL(numbers[pe], 100 + pe);
}
