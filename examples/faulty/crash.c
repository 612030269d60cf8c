// Faulty: there is no PE after the last, so shmem_ptr gives that one a null pointer.
#include <shmem.h>

static int token;

int main(void) {
    shmem_init();
    int* next = shmem_ptr(&token, shmem_my_pe() + 1);
    *next = 1;
    shmem_finalize();
    return 0;
}
