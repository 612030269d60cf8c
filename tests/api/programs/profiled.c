#include <shmem.h>

int main(void) {
    shmem_init();
    long* word = shmem_calloc(1, sizeof(long));
    if (shmem_my_pe() == 0) shmem_long_p(word, 5, 1);
    if (shmem_my_pe() == 1) shmem_long_wait_until(word, SHMEM_CMP_EQ, 5);
    shmem_finalize();
    return 0;
}
