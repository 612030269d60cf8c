// Faulty: PE 1 waits for a flag before the barrier, and PE 0 sets it after.
#include <shmem.h>

static int ready;

int main(void) {
    shmem_init();
    if (shmem_my_pe() == 1) shmem_int_wait_until(&ready, SHMEM_CMP_EQ, 1);
    shmem_barrier_all();
    if (shmem_my_pe() == 0) shmem_int_atomic_set(&ready, 1, 1);
    shmem_finalize();
    return 0;
}
