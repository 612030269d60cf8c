// The least that a job can do, for timing launch to exit.
#include <shmem.h>

int main(void) {
    shmem_init();
    shmem_finalize();
    return 0;
}
