// A profiling tool that is linked with --wrap=shmem_long_p.
#include <stdio.h>

void __real_shmem_long_p(long* dest, long value, int pe);

void __wrap_shmem_long_p(long* dest, long value, int pe) {
    printf("shmem_long_p of %ld\n", value);
    __real_shmem_long_p(dest, value, pe);
}
