// Wrong: PE 0 puts a message and then a flag, with nothing to keep them in that order.
// Run it on 2 PEs with and without --shake. -DCORRECTED adds what is missing.
#include <shmem.h>
#include <stdio.h>

enum { ROUNDS = 20 };
static long message, flag;

int main(void) {
    shmem_init();
    const int receiver = shmem_n_pes() - 1;
    int stale = 0;
    for (long round = 1; round <= ROUNDS; ++round) {
        if (shmem_my_pe() == 0) {
            shmem_long_put(&message, &round, 1, receiver);
#ifdef CORRECTED
            shmem_fence();
#endif
            shmem_long_atomic_set(&flag, round, receiver);
        }
        if (shmem_my_pe() == receiver) {
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
            stale += message != round;
        }
        shmem_barrier_all();
    }
    if (shmem_my_pe() == receiver) printf("%d of %d messages were stale\n", stale, ROUNDS);
    shmem_finalize();
    return stale != 0;
}
