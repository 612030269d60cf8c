// A profiling tool that the program knows nothing about.
#include <pshmem.h>
#include <stdio.h>

void shmem_long_p(long* dest, long value, int pe) {
    printf("shmem_long_p of %ld\n", value);
    pshmem_long_p(dest, value, pe);
}
