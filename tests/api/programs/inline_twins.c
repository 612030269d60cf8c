// Each inlined family gives what its pshmem_ twin, which is never inlined, gives.
#include <pshmem.h>
#include <shmem.h>
#include <string.h>

#include "scenario.h"

static int me, other;
static shmem_ctx_t ctx;

// Runs a routine on one word of `words` and its twin on the next, with AT standing for the word.
#define BOTH(keep_one, keep_twin, routine, ...)         \
    {                                                   \
        __typeof__(words) AT = &words[0];               \
        keep_one shmem_##routine(__VA_ARGS__);          \
        AT++;                                           \
        keep_twin pshmem_##routine(__VA_ARGS__);        \
        pshmem_ctx_quiet(ctx);                          \
        pshmem_quiet();                                 \
        pshmem_getmem(seen, words, sizeof seen, other); \
        EXPECT(seen[0] == seen[1]);                     \
    }
#define POSTS(...) BOTH(, , __VA_ARGS__)
#define FETCHES(...) BOTH(old[0] =, old[1] =, __VA_ARGS__) EXPECT(old[0] == old[1])

// Flattened, so that the compiler inlines however large these grow.
__attribute__((flatten)) static void integers(uint32_t* words) {
    uint32_t seen[2], old[2];
    POSTS(uint32_p, AT, 0x35, other);
    FETCHES(uint32_g, AT, other);
    POSTS(uint32_atomic_set, AT, 0x1234, other);
    FETCHES(uint32_atomic_fetch, AT, other);
    FETCHES(uint32_atomic_swap, AT, 77, other);
    FETCHES(uint32_atomic_compare_swap, AT, 76, 5, other);
    FETCHES(ctx_uint32_atomic_compare_swap, ctx, AT, 77, 0xf5, me);
    FETCHES(uint32_atomic_fetch_inc, AT, other);
    POSTS(uint32_atomic_inc, AT, other);
    FETCHES(uint32_atomic_fetch_add, AT, 0xffffff00, other);
    POSTS(ctx_uint32_atomic_add, ctx, AT, 3, me);
    FETCHES(uint32_atomic_fetch_and, AT, 0xff3c, other);
    POSTS(uint32_atomic_and, AT, 0x0ff6, other);
    FETCHES(uint32_atomic_fetch_or, AT, 0x1100, other);
    POSTS(uint32_atomic_or, AT, 0x1011, other);
    FETCHES(uint32_atomic_fetch_xor, AT, 0x3030, other);
    POSTS(uint32_atomic_xor, AT, 0x0303, other);
    EXPECT(seen[0] == 0x2c02);
}

__attribute__((flatten)) static void reals(double* words) {
    double seen[2], old[2];
    POSTS(double_p, AT, 0.25, other);
    FETCHES(double_g, AT, other);
    POSTS(double_atomic_set, AT, -1.5, other);
    FETCHES(double_atomic_swap, AT, 2.5, other);
    FETCHES(double_fetch, AT, other);
    EXPECT(old[0] == 2.5);
}

__attribute__((flatten)) static void signals(uint64_t* words) {
    uint64_t seen[2];
    POSTS(signal_set, AT, 9, other);
    POSTS(ctx_signal_add, ctx, AT, 4, me);
    shmem_barrier_all();
    EXPECT(shmem_signal_fetch(words) == 13 &&
           shmem_signal_wait_until(words, SHMEM_CMP_GT, 2) == 13);
}

#define COPY(offset, size)                                        \
    {                                                             \
        char got[sizeof sent] = {0}, expected[sizeof sent] = {0}; \
        pshmem_putmem(bytes, got, sizeof got, other);             \
        pshmem_fence();                                           \
        shmem_putmem(bytes + offset, sent, size, other);          \
        shmem_quiet();                                            \
        memcpy(expected + offset, sent, size);                    \
        pshmem_getmem(got, bytes, sizeof got, other);             \
        EXPECT(memcmp(got, expected, sizeof got) == 0);           \
        memset(got, 0, sizeof got);                               \
        shmem_getmem(got + offset, bytes + offset, size, other);  \
        EXPECT(memcmp(got, expected, sizeof got) == 0);           \
    }
__attribute__((flatten)) static void copies(char* bytes) {
    const char sent[] = "more than thirty-two bytes, and none of them zero";
    COPY(1, 1) COPY(1, 2) COPY(0, 3) COPY(4, 4) COPY(3, 8) COPY(8, 8) COPY(0, 16) COPY(5, 33)
}

__attribute__((flatten)) static void comparisons(void) {
    static short negative = -1;
    static unsigned long large = -1UL / 2 + 1;
    for (int cmp = SHMEM_CMP_EQ; cmp <= SHMEM_CMP_LE; cmp++) {
        for (int step = -1; step <= 1; step++) {
            const short value = (short)(negative + step);
            const int holds = pshmem_short_test(&negative, cmp, value);
            EXPECT(shmem_short_test(&negative, cmp, value) == holds);
            EXPECT(shmem_ulong_test(&large, cmp, large + step) == holds);
            if (holds) shmem_short_wait_until(&negative, cmp, value);
        }
    }
}

__attribute__((flatten)) static void queries(long* word) {
    EXPECT(shmem_my_pe() == me && _my_pe() == me && shmem_team_my_pe(SHMEM_TEAM_WORLD) == me);
    EXPECT(shmem_n_pes() == 2 && _num_pes() == 2 && shmem_team_n_pes(SHMEM_TEAM_WORLD) == 2);
    EXPECT(shmem_team_my_pe(SHMEM_TEAM_INVALID) == -1);
    long local = 0;
    for (int pe = -1; pe <= 2; pe++) {
        EXPECT(shmem_pe_accessible(pe) == pshmem_pe_accessible(pe));
        EXPECT(shmem_addr_accessible(word, pe) == pshmem_addr_accessible(word, pe));
        EXPECT(shmem_ptr(word, pe) == pshmem_ptr(word, pe));
        EXPECT(!shmem_addr_accessible(&local, pe) && !shmem_ptr(&local, pe));
    }
}

int main(void) {
    static long statics[8];
    shmem_init();
    me = pshmem_my_pe();
    other = 1 - me;
    shmem_team_t reversed;  // So the other PE has this one's number in the context.
    EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, -1, 2, NULL, 0, &reversed) == 0);
    EXPECT(shmem_team_create_ctx(reversed, 0, &ctx) == 0);
    void* places[] = {statics, shmem_malloc(sizeof statics)};
    for (int i = 0; i < 2; i++) {
        integers(places[i]);
        reals(places[i]);
        copies(places[i]);
        queries(places[i]);
        signals(places[i]);
    }
    comparisons();
    shmem_finalize();
    EXPECT(shmem_my_pe() == me && shmem_n_pes() == 2);
    return 0;
}
