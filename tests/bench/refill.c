// Allocates a block, fills it and frees it, again and again, which shows the cost of page faults.
// PE 0 prints each case's name and nanoseconds.
#include "timing.h"

static size_t size;

static void fill_and_free(char* block) {
    if (!block) refuse("the symmetric heap has no room for %zu bytes", size);
    memset(block, 1, size);
    shmem_free(block);
}

static void with_malloc(long count) {
    for (long i = 0; i < count; i++) fill_and_free(shmem_malloc(size));
}

static void with_calloc(long count) {
    for (long i = 0; i < count; i++) fill_and_free(shmem_calloc(size, 1));
}

int main(void) {
    shmem_init();
    max_over_pes(0);  // It allocates on first use.
    for (size_t mebibytes = 3; mebibytes <= 192; mebibytes *= 4) {
        size = mebibytes << 20;
        double plain = nanoseconds_each(with_malloc), zeroed = nanoseconds_each(with_calloc);
        if (shmem_my_pe() != 0) continue;
        printf("malloc_%zum %.0f\ncalloc_%zum %.0f\n", mebibytes, plain, mebibytes, zeroed);
    }
    shmem_finalize();
    return 0;
}
