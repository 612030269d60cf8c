// A plug-in that uses OpenSHMEM, for a program that does not.
#include <shmem.h>
#include <stdio.h>

// `variable` is one of the program's static variables.
void pass_numbers_round(long* variable) {
    shmem_init();
    const int me = shmem_my_pe();
    const int next = (me + 1) % shmem_n_pes();
    long* word = shmem_calloc(1, sizeof(long));
    shmem_long_p(word, 10 + me, next);
    shmem_long_p(variable, 20 + me, next);
    shmem_barrier_all();
    printf("PE %d got %ld and %ld\n", me, *word, *variable);
    shmem_finalize();
}
