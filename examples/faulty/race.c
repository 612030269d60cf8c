// The signal vouches only for its own data, so the header may not have arrived when it is read.
#include <shmem.h>
#include <stdio.h>

static long header[2], body;
static uint64_t ready;

int main(void) {
    shmem_init();
    if (shmem_my_pe() == 0) {
        const long value = 42;
        shmem_long_p(&header[1], 7, 1);
#ifdef CORRECTED
        shmem_fence();
#endif
        shmem_long_put_signal(&body, &value, 1, &ready, 1, SHMEM_SIGNAL_SET, 1);
    } else if (shmem_my_pe() == 1) {
        shmem_signal_wait_until(&ready, SHMEM_CMP_EQ, 1);
        printf("%ld %ld\n", header[1], body);
    }
    shmem_finalize();
}
