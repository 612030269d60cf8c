// A profiling tool. The barriers and quiets inside other routines must not be counted.
#include <pshmem.h>
#include <stdio.h>

static int puts_seen, gets_seen, atomics_seen, quiets_seen, barriers_seen;

void shmem_long_p(long* dest, long value, int pe) {
    puts_seen++;
    pshmem_long_p(dest, value, pe);
}

int shmem_ctx_int_g(shmem_ctx_t ctx, const int* source, int pe) {
    gets_seen++;
    return pshmem_ctx_int_g(ctx, source, pe);
}

void shmem_int_atomic_inc(int* dest, int pe) {
    atomics_seen++;
    pshmem_int_atomic_inc(dest, pe);
}

void shmem_quiet(void) {
    quiets_seen++;
    pshmem_quiet();
}

void shmem_barrier_all(void) {
    barriers_seen++;
    pshmem_barrier_all();
}

void shmem_finalize(void) {
    pshmem_finalize();
    printf("%d puts, %d gets, %d atomics, %d quiets, %d barriers\n", puts_seen, gets_seen,
           atomics_seen, quiets_seen, barriers_seen);
}
