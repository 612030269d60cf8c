// Random-access updates: every PE adds to random words of a table that is spread over all PEs.
// Shows atomics that return nothing, which need no reply and so can overlap.
//
//   oshrun -np 2 ./random_access [UPDATES]
#include "support.h"

enum { UPDATES_PER_WORD = 8 };

struct update {
    int pe;
    long index;
    long amount;
};

static struct update nth_update(long n, int pes, long words_per_pe) {
    uint64_t bits = random_number(n);
    // Multiplying and shifting scales random bits to a range without a division.
    return (struct update){.pe = (int)(((bits >> 40) * pes) >> 24),
                           .index = (long)(((bits & 0xffffffff) * words_per_pe) >> 32),
                           .amount = n + 1};
}

// Replays the whole job's updates with no communication, taking back those aimed at this PE.
// An update that was lost, repeated or misplaced leaves a word that is not zero.
static long count_errors(long* table, long words_per_pe, long updates) {
    int me = shmem_my_pe();
    int pes = shmem_n_pes();
    for (long n = 0; n < updates; n++) {
        struct update update = nth_update(n, pes, words_per_pe);
        if (update.pe == me) table[update.index] -= update.amount;
    }
    long errors = 0;
    for (long i = 0; i < words_per_pe; i++) errors += table[i] != 0;
    return errors;
}

int main(int argc, char** argv) {
    shmem_init();
    int pes = shmem_n_pes();
    long updates = problem_size(argc, argv, "the number of updates", 1L << 23, 1L << 32);
    struct share mine = share_of(updates);
    long words_per_pe = (mine.block + UPDATES_PER_WORD - 1) / UPDATES_PER_WORD;
    long* table = symmetric_array(words_per_pe, sizeof *table);

    double start = seconds_after_barrier();
    for (long n = mine.first; n < mine.first + mine.count; n++) {
        struct update update = nth_update(n, pes, words_per_pe);
        shmem_long_atomic_add(&table[update.index], update.amount, update.pe);
    }
    double seconds = seconds_after_barrier() - start;

    long errors = count_errors(table, words_per_pe, updates);
    int status = report("random_access", seconds, updates, "updates", errors);
    shmem_free(table);
    shmem_finalize();
    return status;
}
