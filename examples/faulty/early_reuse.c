// Wrong: PE 0 overwrites the source of a non-blocking put before a quiet has completed it.
// Run it on 2 PEs with and without --shake. -DCORRECTED adds what is missing.
#include <shmem.h>
#include <stdio.h>

static long inbox[2];

int main(void) {
    shmem_init();
    const int receiver = shmem_n_pes() - 1;
    long buffer = 1;
    if (shmem_my_pe() == 0) {
        shmem_long_put_nbi(&inbox[0], &buffer, 1, receiver);
#ifdef CORRECTED
        shmem_quiet();
#endif
        buffer = 2;
        shmem_long_put_nbi(&inbox[1], &buffer, 1, receiver);
    }
    shmem_barrier_all();

    int wrong = 0;
    if (shmem_my_pe() == receiver) {
        printf("received %ld and %ld, expected 1 and 2\n", inbox[0], inbox[1]);
        wrong = inbox[0] != 1 || inbox[1] != 2;
    }
    shmem_finalize();
    return wrong;
}
