// Contexts and sessions.
#include <array>
#include <deque>

#include "../harness/values.hpp"

using namespace conformance;

CASE(context, every_combination_of_options) {
    constexpr int combinations = 8;
    const Symmetric<long> words(combinations);
    std::deque<Context> contexts;
    for (int i = 0; i < combinations; ++i) {
        const Context& context = contexts.emplace_back(((i & 1) != 0 ? SHMEM_CTX_SERIALIZED : 0) |
                                                       ((i & 2) != 0 ? SHMEM_CTX_PRIVATE : 0) |
                                                       ((i & 4) != 0 ? SHMEM_CTX_NOSTORE : 0));
        shmem_ctx_long_p(context, &words[i], 100, next_pe());
        shmem_ctx_fence(context);
        shmem_ctx_long_atomic_add(context, &words[i], i, next_pe());
    }
    for (int i = 0; i < combinations; ++i) {
        shmem_ctx_quiet(contexts[i]);
        CHECK_EQUAL(shmem_long_g(&words[i], next_pe()), 100 + i);
        shmem_team_t team = SHMEM_TEAM_INVALID;
        CHECK_EQUAL(shmem_ctx_get_team(contexts[i], &team), 0);
        CHECK(team == SHMEM_TEAM_WORLD);
    }
}

CASE(context, destroy_completes_its_operations) {
    constexpr std::size_t words = 5000;
    const Symmetric<long> inbox(words);
    const Symmetric<long> offered(words);
    type_of<long>->fill(offered, words, {.key = 1, .party = me});
    shmem_sync_all();
    std::vector<long> fetched(words);
    {
        const Context context;
        shmem_ctx_long_put_nbi(context, inbox, offered, words, previous_pe());
        shmem_ctx_long_get_nbi(context, fetched.data(), offered, words, next_pe());
    }
    const Bytes expected = drawn(type_of<long>, words, {.key = 1, .party = next_pe()});
    CHECK_ARRAY(type_of<long>, fetched.data(), expected.data(), words);
    shmem_sync_all();
    CHECK_ARRAY(type_of<long>, inbox, expected.data(), words);
}

CASE(context, creation_is_not_collective) {
    constexpr int rounds = 20;
    const Symmetric<int> counter;
    for (int round = 0; me == npes - 1 && round < rounds; ++round) {
        const Context context(round % 2 == 0 ? 0 : SHMEM_CTX_PRIVATE);
        shmem_ctx_int_atomic_inc(context, counter, 0);
    }
    shmem_sync_all();
    CHECK_EQUAL(*counter, me == 0 ? rounds : 0);
}

CASE(context, default_and_invalid_handles) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK_EQUAL(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &team), 0);
    CHECK(team == SHMEM_TEAM_WORLD);
    CHECK(shmem_ctx_get_team(SHMEM_CTX_INVALID, &team) != 0);
    CHECK(team == SHMEM_TEAM_INVALID);

    shmem_ctx_t context = SHMEM_CTX_DEFAULT;
    CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &context) != 0);
    CHECK(context == SHMEM_CTX_INVALID);
    shmem_ctx_fence(SHMEM_CTX_INVALID);
    shmem_ctx_quiet(SHMEM_CTX_INVALID);
    shmem_ctx_session_start(SHMEM_CTX_INVALID, SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    shmem_ctx_destroy(SHMEM_CTX_INVALID);
}

CASE(context, of_a_smaller_team) {
    const Symmetric<int> sender;
    const int size = (npes + 1) / 2;
    const Team alternate(SHMEM_TEAM_WORLD, npes - 1, -2, size);
    if (!alternate.has_me()) return;
    const Context context(alternate, SHMEM_CTX_SERIALIZED);
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK_EQUAL(shmem_ctx_get_team(context, &team), 0);
    CHECK(team == alternate);

    const int rank = shmem_team_my_pe(alternate);
    shmem_ctx_int_p(context, sender, me, (rank + 1) % size);
    shmem_ctx_quiet(context);
    shmem_team_sync(alternate);
    CHECK_EQUAL(*sender, npes - 1 - 2 * ((rank + size - 1) % size));
}

// A session is a hint: order and completion mean the same inside one.
CASE(context, sessions) {
    constexpr int count = 300;
    const Context created;
    for (const shmem_ctx_t context : std::array<shmem_ctx_t, 2>{SHMEM_CTX_DEFAULT, created}) {
        const Symmetric<long> words(count);
        const Symmetric<long> flag;
        const shmem_ctx_session_config_t too_few{.total_ops = 10};
        shmem_ctx_session_stop(context);
        shmem_ctx_session_start(context, 0, &too_few, 0);
        shmem_ctx_session_start(context, SHMEM_CTX_SESSION_BATCH, &too_few,
                                SHMEM_CTX_SESSION_TOTAL_OPS);
        for (int i = 0; i < count; ++i) shmem_ctx_long_p(context, &words[i], i, next_pe());
        shmem_ctx_fence(context);
        for (int i = 0; i < count; ++i) shmem_ctx_long_atomic_add(context, &words[i], i, next_pe());
        shmem_ctx_quiet(context);
        CHECK_EQUAL(shmem_ctx_long_g(context, &words[count - 1], next_pe()), 2 * (count - 1));

        shmem_ctx_long_atomic_set(context, flag, 1, next_pe());
        shmem_long_wait_until(flag, SHMEM_CMP_EQ, 1);
        shmem_ctx_session_stop(context);
        shmem_ctx_session_stop(context);
        shmem_ctx_quiet(context);
        for (int i = 0; i < count; ++i) CHECK_EQUAL(words[i], 2 * i);
    }
}
