// Faulty: PE 1 gets more elements than its private buffer holds. Only a memory checker can tell.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

enum { count = 5 };

static long table[count];

int main(void) {
    shmem_init();
    if (shmem_my_pe() == 1) {
        long* copy = malloc((count - 1) * sizeof *copy);
        for (int i = 0; i < count; ++i) copy[i] = shmem_long_g(&table[i], 0);
        printf("the first is %ld\n", copy[0]);
        free(copy);
    }
    shmem_finalize();
    return 0;
}
