// Makes a known number of calls, for counting_tool.c to see. It is valid C and C++.
#include <shmem.h>

static int count;

int main(void) {
    shmem_init();
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    long* word = (long*)shmem_malloc(sizeof(long));
    for (long i = 1; i <= 50; i++) {
        shmem_long_p(word, i, next);
        shmem_p(word, i, next);
    }
    shmem_quiet();
    for (int i = 0; i < 7; i++) shmem_int_atomic_inc(&count, next);
    shmem_barrier_all();
    int sum = 0;
    for (int i = 0; i < 30; i++) sum += shmem_ctx_int_g(SHMEM_CTX_DEFAULT, &count, next);
    const int right = sum == 7 * 30 && *word == 50;
    shmem_free(word);
    shmem_finalize();
    return right ? 0 : 1;
}
