// Each PE puts its number into the memory of the next PE round a ring.
#include <shmem.h>
#include <stdio.h>

// Static data is symmetric: every PE has its own, and the others can reach it.
static int received = -1;

int main(void) {
    shmem_init();
    int me = shmem_my_pe();
    int pes = shmem_n_pes();

    shmem_int_p(&received, me, (me + 1) % pes);
    shmem_barrier_all();  // Every put has now arrived.

    if (me == 0) {  // One PE prints, so that the lines come out in order.
        for (int pe = 0; pe < pes; pe++)
            printf("PE %d of %d got a hello from PE %d\n", pe, pes, shmem_int_g(&received, pe));
    }

    shmem_finalize();
    return received == (me + pes - 1) % pes ? 0 : 1;
}
