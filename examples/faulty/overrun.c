// Faulty: each PE writes one element more than its neighbour's block holds.
#include <shmem.h>

enum { count = 16 };

int main(void) {
    shmem_init();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    long* inbox = shmem_malloc(count * sizeof *inbox);
    for (int i = 0; i <= count; ++i) shmem_long_p(&inbox[i], i, next);
    shmem_free(inbox);
    shmem_finalize();
    return 0;
}
