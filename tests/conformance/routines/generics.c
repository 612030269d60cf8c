// Every C11 type-generic routine, with every type that selects a different function.
// The file is also valid C++, for implementations that offer the same names as overloads.
#define ISOMER_NO_INLINE  // The choice of routine is the point, and this compiles much sooner.
#include "generics.h"

#include <shmem.h>
#include <stddef.h>
#include <stdint.h>

static int me, npes, next;

#define EXPECT(T, found, expected) \
    check_generic(__LINE__, #T, #found, (long double)(found), (long double)(expected))

// Each routine that has two forms is called without a context, then with one.
#define DEFAULT(routine, ...) routine(__VA_ARGS__)
#define CONTEXT(routine, ...) routine(SHMEM_CTX_DEFAULT, __VA_ARGS__)

// clang-format off
#define RMA(FORM, T) { \
    static T remote[13]; \
    static uint64_t signal; \
    const T sent[13] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}; \
    T got[13] = {0}; \
    FORM(shmem_p, &remote[0], sent[0], next); \
    FORM(shmem_put, &remote[1], &sent[1], 2, next); \
    FORM(shmem_put_nbi, &remote[3], &sent[3], 2, next); \
    FORM(shmem_iput, &remote[5], &sent[5], 2, 2, 2, next); \
    FORM(shmem_put_signal, &remote[6], &sent[6], 1, &signal, 1, SHMEM_SIGNAL_ADD, next); \
    FORM(shmem_ibput, &remote[8], &sent[8], 3, 3, 2, 2, next); \
    FORM(shmem_put_signal_nbi, &remote[10], &sent[10], 1, &signal, 2, SHMEM_SIGNAL_ADD, next); \
    shmem_quiet(); \
    FORM(shmem_get_nbi, &got[0], &remote[0], 2, next); \
    FORM(shmem_get, &got[2], &remote[2], 3, next); \
    FORM(shmem_iget, &got[5], &remote[5], 2, 2, 2, next); \
    FORM(shmem_ibget, &got[8], &remote[8], 3, 3, 2, 2, next); \
    got[6] = FORM(shmem_g, &remote[6], next); \
    got[10] = FORM(shmem_g, (const T*)&remote[10], next); \
    shmem_quiet(); \
    for (int i = 0; i < 13; ++i) EXPECT(T, got[i], i + 1); \
    EXPECT(T, shmem_signal_wait_until(&signal, SHMEM_CMP_GE, 3), 3); \
}

#define EXTENDED_AMO(FORM, T) { \
    static T word; \
    T old[2]; \
    FORM(shmem_atomic_set, &word, (T)3, next); \
    shmem_fence(); \
    EXPECT(T, FORM(shmem_atomic_swap, &word, (T)4, next), 3); \
    EXPECT(T, FORM(shmem_atomic_fetch, (const T*)&word, next), 4); \
    FORM(shmem_atomic_swap_nbi, &old[0], &word, (T)5, next); \
    shmem_quiet(); \
    FORM(shmem_atomic_fetch_nbi, &old[1], &word, next); \
    shmem_quiet(); \
    EXPECT(T, old[0] * 10 + old[1], 45); \
}

#define STANDARD_AMO(FORM, T) { \
    static T words[4]; \
    T old[3]; \
    FORM(shmem_atomic_inc, &words[0], next); \
    FORM(shmem_atomic_add, &words[0], (T)2, next); \
    FORM(shmem_atomic_fetch_inc_nbi, &old[0], &words[1], next); \
    FORM(shmem_atomic_fetch_add_nbi, &old[1], &words[2], (T)7, next); \
    FORM(shmem_atomic_compare_swap_nbi, &old[2], &words[3], (T)0, (T)9, next); \
    shmem_quiet(); \
    EXPECT(T, old[0] | old[1] | old[2], 0); \
    EXPECT(T, FORM(shmem_atomic_fetch_inc, &words[0], next), 3); \
    EXPECT(T, FORM(shmem_atomic_fetch_add, &words[0], (T)2, next), 4); \
    EXPECT(T, FORM(shmem_atomic_compare_swap, &words[0], (T)6, (T)8, next), 6); \
    T got[4]; \
    shmem_get(got, words, 4, next); \
    EXPECT(T, got[0] * 1000 + got[1] * 100 + got[2] * 10 + got[3], 8179); \
}

#define BITWISE_AMO(FORM, T) { \
    static T words[9] = {12, 12, 12, 12, 12, 12, 12, 12, 12}; \
    T old[9] = {12, 12, 12}; \
    FORM(shmem_atomic_and, &words[0], (T)10, next); \
    FORM(shmem_atomic_or, &words[1], (T)10, next); \
    FORM(shmem_atomic_xor, &words[2], (T)10, next); \
    FORM(shmem_atomic_fetch_and_nbi, &old[3], &words[3], (T)10, next); \
    FORM(shmem_atomic_fetch_or_nbi, &old[4], &words[4], (T)10, next); \
    FORM(shmem_atomic_fetch_xor_nbi, &old[5], &words[5], (T)10, next); \
    old[6] = FORM(shmem_atomic_fetch_and, &words[6], (T)10, next); \
    old[7] = FORM(shmem_atomic_fetch_or, &words[7], (T)10, next); \
    old[8] = FORM(shmem_atomic_fetch_xor, &words[8], (T)10, next); \
    shmem_quiet(); \
    T got[9]; \
    shmem_get(got, words, 9, next); \
    const int results[3] = {12 & 10, 12 | 10, 12 ^ 10}; \
    for (int i = 0; i < 9; ++i) EXPECT(T, old[i] * 100 + got[i], 1200 + results[i % 3]); \
}

#define OLD_EXTENDED_AMO(T) { \
    static T word; \
    shmem_set(&word, (T)3, next); \
    shmem_fence(); \
    EXPECT(T, shmem_swap(&word, (T)4, next), 3); \
    EXPECT(T, shmem_fetch(&word, next), 4); \
}

#define OLD_STANDARD_AMO(T) { \
    static T word; \
    shmem_inc(&word, next); \
    shmem_add(&word, (T)2, next); \
    shmem_fence(); \
    EXPECT(T, shmem_finc(&word, next), 3); \
    EXPECT(T, shmem_fadd(&word, (T)2, next), 4); \
    EXPECT(T, shmem_cswap(&word, (T)6, (T)8, next), 6); \
    EXPECT(T, shmem_fetch(&word, next), 8); \
}

#define WAIT(T) { \
    static T ivar = 5; \
    shmem_wait_until(&ivar, SHMEM_CMP_EQ, (T)5); \
    EXPECT(T, shmem_test(&ivar, SHMEM_CMP_GT, (T)4), 1); \
    EXPECT(T, shmem_test(&ivar, SHMEM_CMP_GT, (T)5), 0); \
}

#define WAIT_SETS(T) { \
    static T ivars[3] = {1, 2, 3}; \
    const T values[3] = {0, 2, 9}; \
    size_t indices[3]; \
    shmem_wait_until_all(ivars, 3, NULL, SHMEM_CMP_GT, (T)0); \
    shmem_wait_until_all_vector(&ivars[1], 2, NULL, SHMEM_CMP_LE, &values[1]); \
    EXPECT(T, shmem_wait_until_any(ivars, 3, NULL, SHMEM_CMP_EQ, (T)3), 2); \
    EXPECT(T, shmem_wait_until_any_vector(ivars, 3, NULL, SHMEM_CMP_EQ, values), 1); \
    EXPECT(T, shmem_wait_until_some(ivars, 3, indices, NULL, SHMEM_CMP_GT, (T)1), 2); \
    EXPECT(T, shmem_wait_until_some_vector(ivars, 3, indices, NULL, SHMEM_CMP_LT, values), 1); \
    EXPECT(T, shmem_test_all(ivars, 3, NULL, SHMEM_CMP_LE, (T)3), 1); \
    EXPECT(T, shmem_test_all_vector(ivars, 3, NULL, SHMEM_CMP_LE, values), 0); \
    EXPECT(T, shmem_test_any(ivars, 3, NULL, SHMEM_CMP_EQ, (T)2), 1); \
    EXPECT(T, shmem_test_any_vector(ivars, 3, NULL, SHMEM_CMP_LT, values), 2); \
    EXPECT(T, shmem_test_some(ivars, 3, indices, NULL, SHMEM_CMP_NE, (T)2), 2); \
    EXPECT(T, shmem_test_some_vector(ivars, 3, indices, NULL, SHMEM_CMP_EQ, values), 1); \
}

// The collectives run on teams of one or two, where every result is a small number. Each has a
// dest of its own, so none has to wait for the last.
#define MOVERS(T) { \
    static T source[4], dest[5][4]; \
    for (int i = 0; i < 4; ++i) source[i] = (T)(10 * rank + i); \
    shmem_broadcast(team, dest[0], source, 2, last); \
    shmem_collect(team, dest[1], source, (size_t)rank + 1); \
    shmem_fcollect(team, dest[2], source, 2); \
    shmem_alltoall(team, dest[3], source, 1); \
    shmem_alltoalls(team, dest[4], source, 3, 2, 1); \
    EXPECT(T, dest[0][1], 10 * last + 1); \
    EXPECT(T, dest[1][2 * last], 11 * last); \
    EXPECT(T, dest[2][2 * last + 1], 10 * last + 1); \
    EXPECT(T, dest[3][last], 10 * last + rank); \
    EXPECT(T, dest[4][3 * last], 10 * last + 2 * rank); \
}

// The first PE gives 6 and the second 3.
#define REDUCTION(T, routine, result_of_one, result_of_two) { \
    static T source, dest; \
    source = (T)(rank == 0 ? 6 : 3); \
    EXPECT(T, routine(team, &dest, &source, 1), 0); \
    const int results[2] = {result_of_one, result_of_two}; \
    EXPECT(T, __real__ dest, results[last]); \
}
#define BITWISE_REDUCTIONS(T) \
    REDUCTION(T, shmem_and_reduce, 6, 2) \
    REDUCTION(T, shmem_or_reduce, 6, 7) \
    REDUCTION(T, shmem_xor_reduce, 6, 5)
#define EXTREMES(T) REDUCTION(T, shmem_min_reduce, 6, 3) REDUCTION(T, shmem_max_reduce, 6, 6)
#define ARITHMETIC(T) \
    REDUCTION(T, shmem_sum_reduce, 6, 9) \
    REDUCTION(T, shmem_prod_reduce, 6, 18) \
    REDUCTION(T, shmem_sum_inscan, 6, 6 + 3 * rank) \
    REDUCTION(T, shmem_sum_exscan, 0, 6 * rank)

#define SIGNED(X) X(int) X(long) X(long long)
#define UNSIGNED(X) X(unsigned) X(unsigned long) X(unsigned long long)
#define SHORT(X) X(short) X(unsigned short)
#define REAL(X) X(float) X(double)
#define ALL(X) \
    SIGNED(X) UNSIGNED(X) SHORT(X) REAL(X) X(long double) X(char) X(signed char) X(unsigned char)

#define RMA_FORMS(T) RMA(DEFAULT, T) RMA(CONTEXT, T)
#define EXTENDED_FORMS(T) EXTENDED_AMO(DEFAULT, T) EXTENDED_AMO(CONTEXT, T)
#define STANDARD_FORMS(T) STANDARD_AMO(DEFAULT, T) STANDARD_AMO(CONTEXT, T)
#define BITWISE_FORMS(T) BITWISE_AMO(DEFAULT, T) BITWISE_AMO(CONTEXT, T)

static void try_rma(void) { ALL(RMA_FORMS) }

static void try_atomics(void) {
    SIGNED(EXTENDED_FORMS) UNSIGNED(EXTENDED_FORMS) REAL(EXTENDED_FORMS)
    SIGNED(STANDARD_FORMS) UNSIGNED(STANDARD_FORMS)
    UNSIGNED(BITWISE_FORMS) BITWISE_FORMS(int32_t) BITWISE_FORMS(int64_t)
    SIGNED(OLD_EXTENDED_AMO) REAL(OLD_EXTENDED_AMO) SIGNED(OLD_STANDARD_AMO)
}

static void try_waits(void) {
    SIGNED(WAIT) UNSIGNED(WAIT) SHORT(WAIT)
    SIGNED(WAIT_SETS) UNSIGNED(WAIT_SETS)
}

static void try_collectives(shmem_team_t team) {
    const int rank = shmem_team_my_pe(team);
    const int last = shmem_team_n_pes(team) - 1;
    ALL(MOVERS)
    ALL(EXTREMES)
    ALL(ARITHMETIC) ARITHMETIC(float _Complex) ARITHMETIC(double _Complex)
    UNSIGNED(BITWISE_REDUCTIONS) BITWISE_REDUCTIONS(unsigned char)
    BITWISE_REDUCTIONS(unsigned short) BITWISE_REDUCTIONS(int8_t) BITWISE_REDUCTIONS(int16_t)
    BITWISE_REDUCTIONS(int32_t) BITWISE_REDUCTIONS(int64_t)
}
// clang-format on

// These names are also functions, and take two numbers of arguments.
static void try_signals_and_sync(void) {
    static uint64_t signals[4];
    static long sync[SHMEM_SYNC_SIZE];
    for (int i = 0; i < SHMEM_SYNC_SIZE; ++i) sync[i] = SHMEM_SYNC_VALUE;
    shmem_signal_set(&signals[0], 1, next);
    shmem_signal_add(SHMEM_CTX_DEFAULT, &signals[1], 2, next);
    shmem_quiet();
    EXPECT(team, shmem_sync(SHMEM_TEAM_WORLD), 0);
    shmem_signal_set(SHMEM_CTX_DEFAULT, &signals[2], 3, next);
    shmem_signal_add(&signals[3], 4, next);
    shmem_quiet();
    shmem_sync(0, 0, npes, sync);
    for (int i = 0; i < 4; ++i) EXPECT(uint64_t, shmem_signal_fetch(&signals[i]), i + 1);
}

void try_generic_routines(void) {
    me = shmem_my_pe();
    npes = shmem_n_pes();
    next = (me + 1) % npes;
    try_rma();
    try_atomics();
    try_waits();
    try_signals_and_sync();

    shmem_team_t ends;
    const int status =
        shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, npes - 1, npes > 1 ? 2 : 1, NULL, 0, &ends);
    EXPECT(team, status, 0);
    if (ends != SHMEM_TEAM_INVALID) try_collectives(ends);
    shmem_team_destroy(ends);
}
