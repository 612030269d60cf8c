// with_mpi FIRST_TO_START FIRST_TO_END, each of them mpi or shmem. Whichever library is up must
// work, before the other starts and after it has ended.
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>

static int sum_by_mpi(void) {
    const int one = 1;
    int sum = 0;
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static int sum_by_shmem(void) {
    static int sum;
    sum = 0;
    shmem_barrier_all();
    for (int pe = 0; pe < shmem_n_pes(); pe++) shmem_int_atomic_inc(&sum, pe);
    shmem_barrier_all();
    return sum;
}

// MPI reads what a put wrote, and writes into symmetric memory what a get then reads.
static int relay(int me, int pes) {
    static int received;
    int* word = shmem_malloc(sizeof(int));
    const int next = (me + 1) % pes;
    shmem_int_p(word, me, next);
    shmem_barrier_all();
    MPI_Sendrecv(word, 1, MPI_INT, next, 0, &received, 1, MPI_INT, MPI_ANY_SOURCE, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    shmem_barrier_all();
    const int mine = shmem_int_g(&received, (me + 2) % pes);
    shmem_free(word);
    return mine;
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    int before = 0;
    if (strcmp(argv[1], "mpi") == 0) {
        MPI_Init(NULL, NULL);
        before = sum_by_mpi();
        shmem_init();
    } else {
        shmem_init();
        before = sum_by_shmem();
        MPI_Init(NULL, NULL);
    }

    int rank = -1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int me = shmem_my_pe();
    const int relayed = relay(me, shmem_n_pes());

    int after = 0;
    if (strcmp(argv[2], "mpi") == 0) {
        MPI_Finalize();
        after = sum_by_shmem();
        shmem_finalize();
    } else {
        shmem_finalize();
        after = sum_by_mpi();
        MPI_Finalize();
    }
    printf("PE %d is rank %d, got back %d, and counted %d and %d\n", me, rank, relayed, before,
           after);
    return 0;
}
