// Wrong: PE 0 reads the destination of a non-blocking get before a quiet has completed it.
// Run it on 2 PEs with and without --shake. -DCORRECTED adds what is missing.
#include <shmem.h>
#include <stdio.h>

static long answer = 42;

int main(void) {
    shmem_init();
    long fetched = 0;
    int wrong = 0;
    if (shmem_my_pe() == 0) {
        shmem_long_get_nbi(&fetched, &answer, 1, shmem_n_pes() - 1);
#ifdef CORRECTED
        shmem_quiet();
#endif
        const long seen = fetched;
        printf("fetched %ld, expected %ld\n", seen, answer);
        wrong = seen != answer;
    }
    shmem_finalize();
    return wrong;
}
