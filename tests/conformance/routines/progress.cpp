// Operations finish with no help from the program, and under load.
#include <array>

#include "../harness/values.hpp"

using namespace conformance;

namespace {

enum class Pastime { computing, sleeping };

// Makes no library call. The limit is only there to turn a hang into a report.
bool becomes(const volatile long& flag, long value, Pastime pastime) {
    constexpr double patience = 60;
    const double start = seconds_now();
    while (flag != value) {
        if (pastime == Pastime::sleeping) sleep_microseconds(200);
        if (seconds_now() - start > patience) return false;
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return true;
}

void work_on_an_absent_target(int target, Pastime pastime) {
    constexpr std::size_t words = 40'000;
    const Symmetric<long> array(words);
    static long counter, absent, released, visit;
    ++visit;
    const Bytes data = drawn(type_of<long>, words, {mix(visit, 0)});
    if (me == target) {
        shmem_long_atomic_set(&absent, visit, 0);
        shmem_quiet();
    }
    if (me == 0) {
        shmem_long_wait_until(&absent, SHMEM_CMP_EQ, visit);
        sleep_microseconds(1000);
        Bytes returned(data.size());
        shmem_put64(array, data.data(), words, target);
        shmem_long_atomic_set(&counter, visit, target);
        shmem_quiet();
        shmem_get64(returned.data(), array, words, target);
        CHECK_ARRAY(type_of<long>, returned.data(), data.data(), words);
        CHECK_EQUAL(shmem_long_atomic_fetch_inc(&counter, target), visit);
        shmem_long_p(&released, visit, target);
        shmem_quiet();
    }
    if (me == target) {
        REQUIRE(becomes(released, visit, pastime));
        CHECK_ARRAY(type_of<long>, array, data.data(), words);
    }
}

// The last of a burst is what an implementation that gathers small operations would hold back.
void send_and_leave(Pastime pastime) {
    constexpr long burst = 50;
    static constexpr long final_value = burst;
    using Send = void (*)(shmem_ctx_t, long* words, int pe);
    const std::array<Send, 4> senders = {
        [](shmem_ctx_t context, long* words, int pe) {
            for (long i = 1; i <= burst; ++i) shmem_ctx_long_p(context, &words[burst - i], i, pe);
        },
        [](shmem_ctx_t context, long* words, int pe) {
            for (long i = 0; i < burst; ++i) shmem_ctx_long_atomic_inc(context, words, pe);
        },
        [](shmem_ctx_t context, long* words, int pe) {
            for (long i = burst - 1; i >= 0; --i) {
                shmem_ctx_long_put_nbi(context, &words[i], &final_value, 1, pe);
            }
        },
        [](shmem_ctx_t context, long* words, int pe) {
            shmem_ctx_long_put_signal(context, &words[1], &final_value, 1,
                                      reinterpret_cast<std::uint64_t*>(words), burst,
                                      SHMEM_SIGNAL_SET, pe);
        },
    };
    const Symmetric<long> memory(senders.size() * (burst + 1));
    const Context private_context(SHMEM_CTX_PRIVATE);
    const shmem_ctx_t context = pastime == Pastime::sleeping ? private_context : SHMEM_CTX_DEFAULT;
    for (std::size_t kind = 0; kind < senders.size(); ++kind) {
        const Trying trying("sender %zu", kind);
        long* words = &memory[kind * (burst + 1)];
        long* reply = &words[burst];
        if (me == 0) senders.at(kind)(context, words, npes - 1);
        if (me == npes - 1) {
            REQUIRE(becomes(words[0], burst, Pastime::sleeping));
            shmem_long_atomic_set(reply, 1, 0);
        }
        if (me == 0) REQUIRE(becomes(*reply, 1, pastime));
    }
    shmem_ctx_quiet(context);
}

}  // namespace

CASE(progress, target_computes) { work_on_an_absent_target(npes - 1, Pastime::computing); }

CASE(progress, target_sleeps) { work_on_an_absent_target(npes / 2, Pastime::sleeping); }

CASE(progress, source_computes) { send_and_leave(Pastime::computing); }

CASE(progress, source_sleeps) { send_and_leave(Pastime::sleeping); }

CASE(progress, polling_ones_own_memory) {
    constexpr long increments = 20;
    static long fetched, tested;
    static std::uint64_t signal;
    for (long i = 0; i < increments; ++i) {
        shmem_long_atomic_inc(&fetched, 0);
        shmem_long_atomic_inc(&tested, 0);
        shmem_signal_add(&signal, 1, 0);
    }
    if (me != 0) return;
    const long total = increments * npes;
    for (long seen = 0; seen != total;) {
        const long now = shmem_long_atomic_fetch(&fetched, me);
        REQUIRE(seen <= now && now <= total);
        seen = now;
    }
    while (shmem_long_test(&tested, SHMEM_CMP_GE, total) == 0) continue;
    CHECK_EQUAL(tested, total);
    while (shmem_signal_fetch(&signal) < static_cast<std::uint64_t>(total)) continue;
    CHECK_EQUAL(signal, total);
}

CASE(flood, small_updates_from_all_to_all) {
    const int rounds = 4000 / npes + 1;
    const Symmetric<long> words(rounds * npes);
    const Symmetric<long> sum;
    for (int round = 0; round < rounds; ++round) {
        for (int pe = 0; pe < npes; ++pe) {
            shmem_long_p(&words[round * npes + me], round * npes + me + pe, pe);
            shmem_long_atomic_add(sum, round, pe);
        }
    }
    shmem_barrier_all();
    for (int i = 0; i < rounds * npes; ++i) CHECK_EQUAL(words[i], i + me);
    const long sum_of_rounds = static_cast<long>(rounds) * (rounds - 1) / 2;
    CHECK_EQUAL(*sum, sum_of_rounds * npes);
}

// Requests and replies fill both directions of every link at once.
CASE(flood, large_puts_and_gets_from_all_to_all) {
    constexpr std::size_t piece = 3000;
    const std::size_t share = (100 / npes + 1) * piece;
    const Symmetric<long> offered(share);
    const Symmetric<long> inbox(share * npes);
    std::vector<long> fetched(share * npes);
    type_of<long>->fill(offered, share, {.key = 1, .party = me});
    shmem_sync_all();
    for (std::size_t at = 0; at < share; at += piece) {
        for (int pe = 0; pe < npes; ++pe) {
            shmem_long_put_nbi(&inbox[me * share + at], &offered[at], piece, pe);
            shmem_long_get_nbi(&fetched[pe * share + at], &offered[at], piece, pe);
        }
    }
    shmem_barrier_all();
    for (int pe = 0; pe < npes; ++pe) {
        const Bytes expected = drawn(type_of<long>, share, {.key = 1, .party = pe});
        CHECK_ARRAY(type_of<long>, &inbox[pe * share], expected.data(), share);
        CHECK_ARRAY(type_of<long>, &fetched[pe * share], expected.data(), share);
    }
}

CASE(flood, many_fetches_outstanding) {
    constexpr int count = 1500;
    const Symmetric<int> words(2 * count);
    for (int i = 0; i < 2 * count; ++i) words[i] = i + me;
    shmem_sync_all();
    std::vector<int> fetched(2 * count);
    for (int i = 0; i < 2 * count; i += 2) {
        shmem_int_get_nbi(&fetched[i], &words[i], 1, next_pe());
        shmem_int_atomic_swap_nbi(&fetched[i + 1], &words[i + 1], -i, next_pe());
    }
    shmem_quiet();
    for (int i = 0; i < 2 * count; ++i) CHECK_EQUAL(fetched[i], i + next_pe());
    shmem_sync_all();
    for (int i = 0; i < 2 * count; i += 2) CHECK_EQUAL(words[i + 1], -i);
}
