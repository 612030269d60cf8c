// Faulty: the last PE allocates room for the remainder too, but all must ask for the same size.
#include <shmem.h>

enum { rows = 10 };

int main(void) {
    shmem_init();
    const int pes = shmem_n_pes();
    const int my_rows = rows / pes + (shmem_my_pe() == pes - 1 ? rows % pes : 0);
    double* part = shmem_malloc(my_rows * sizeof *part);
    shmem_free(part);
    shmem_finalize();
    return 0;
}
