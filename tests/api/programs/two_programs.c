// Built twice, with its variables in either order. Even PEs run one build and odd PEs the other.
#include <shmem.h>

#include "scenario.h"

struct {
#ifdef SWAPPED
    long second, first;
#else
    long first, second;
#endif
} variables;
static const long constant = 7;
static long* block;
static int me;

static void heap_is_symmetric_and_statics_within_a_program(void) {
    const int twin = (me + 2) % shmem_n_pes();
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        const int same = pe % 2 == me % 2;
        EXPECT(shmem_pe_accessible(pe) == same && shmem_addr_accessible(block, pe));
        EXPECT(shmem_addr_accessible(&variables, pe) == same);
        EXPECT(shmem_addr_accessible(&constant, pe) == same);
        EXPECT((shmem_ptr(&variables, pe) != NULL) == same);
        shmem_long_atomic_inc(&block[0], pe);
    }
    shmem_long_p(&variables.first, 1, twin);
    EXPECT(shmem_long_g(&constant, twin) == 7);
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, block, block, 1000);
    EXPECT(block[0] == 16 && variables.first == 1 && variables.second == 0);
}

static void put(void) { shmem_long_p(&variables.first, 1, 0); }
static void get_constant(void) { shmem_long_g(&constant, 0); }
static void atomic(void) { shmem_long_atomic_inc(&variables.first, 0); }
static void lock(void) { shmem_set_lock(&variables.first); }
static void put_signal(void) {
    shmem_long_put_signal(block, block, 1, (uint64_t*)&variables.first, 1, SHMEM_SIGNAL_SET, 0);
}

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {
        SCENARIO(heap_is_symmetric_and_statics_within_a_program),
        SCENARIO(put),
        SCENARIO(get_constant),
        SCENARIO(atomic),
        SCENARIO(lock),
        SCENARIO(put_signal),
    };
    shmem_init();
    me = shmem_my_pe();
    block = shmem_calloc(1000, sizeof *block);
    if (shmem_n_pes() == 4 || me == 1) RUN_NAMED(argv[argc - 1], scenarios);
    shmem_finalize();
    return 0;
}
