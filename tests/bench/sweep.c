// Times transfers and collectives at sizes that double, to show any cliff. OpenSHMEM 1.4.
//
//   oshrun -np 2 ./sweep [--min BYTES] [--max BYTES] [OPERATION...]
//
// PE 0 prints CSV. A size is that of the whole destination array on one PE, from 1 to 64M unless
// restricted; collectives start at one 4-byte element (per PE, for fcollect and alltoall). PE 0
// puts to and gets from the last PE. A put's time includes a quiet, and a collective's includes
// the barrier that lets its arrays be used again. Wrong data ends the job with status 1.
#include <strings.h>

#include "timing.h"

enum { WORD = sizeof(int), USUAL_MAX = 64 << 20, LARGEST = 1 << 30 };

// An operation that takes this long is not tried at larger sizes, which bounds the sweep's time.
static const double too_slow_nanoseconds = 0.5e9;

static int me, pes;
static long bytes;
static int *source, *dest, *work;
static long* sync_array;

static long words(void) { return bytes / WORD; }
static long words_per_pe(void) { return words() / pes; }

static void put(long count) {
    for (long i = 0; me == 0 && i < count; i++) {
        shmem_putmem(dest, source, bytes, pes - 1);
        shmem_quiet();
    }
}

static void get(long count) {
    for (long i = 0; me == 0 && i < count; i++) shmem_getmem(dest, source, bytes, pes - 1);
}

static void broadcast(long count) {
    for (long i = 0; i < count; i++) {
        shmem_broadcast32(dest, source, words(), 0, 0, 0, pes, sync_array);
        shmem_barrier_all();
    }
}

static void fcollect(long count) {
    for (long i = 0; i < count; i++) {
        shmem_fcollect32(dest, source, words_per_pe(), 0, 0, pes, sync_array);
        shmem_barrier_all();
    }
}

static void alltoall(long count) {
    for (long i = 0; i < count; i++) {
        shmem_alltoall32(dest, source, words_per_pe(), 0, 0, pes, sync_array);
        shmem_barrier_all();
    }
}

static void reduce(long count) {
    for (long i = 0; i < count; i++) {
        shmem_int_sum_to_all(dest, source, (int)words(), 0, 0, pes, work, sync_array);
        shmem_barrier_all();
    }
}

// Odd, so that even a one-byte transfer shows against a zeroed destination.
static int source_word(long pe, long i) { return (int)((random_number(i) >> 48 | 1) + 2 * pe); }

// What word i of this PE's destination holds after each operation; 0 where it is left alone.
static int after_put(long i) { return me == pes - 1 ? source_word(0, i) : 0; }
static int after_get(long i) { return me == 0 ? source_word(pes - 1, i) : 0; }
static int after_broadcast(long i) { return me != 0 ? source_word(0, i) : 0; }
static int after_fcollect(long i) { return source_word(i / words_per_pe(), i % words_per_pe()); }
static int after_alltoall(long i) {
    return source_word(i / words_per_pe(), me * words_per_pe() + i % words_per_pe());
}
static int after_reduce(long i) { return pes * (source_word(0, i) + pes - 1); }

static struct sweep {
    const char* name;
    operation* run;
    int (*expected)(long i);
    enum { ANY_BYTES, WHOLE_WORDS, WORDS_PER_PE } unit;
    bool chosen;
} sweeps[] = {
    {"put", put, after_put, ANY_BYTES, false},
    {"get", get, after_get, ANY_BYTES, false},
    {"broadcast", broadcast, after_broadcast, WHOLE_WORDS, false},
    {"fcollect", fcollect, after_fcollect, WORDS_PER_PE, false},
    {"alltoall", alltoall, after_alltoall, WORDS_PER_PE, false},
    {"reduce", reduce, after_reduce, WHOLE_WORDS, false},
};
enum { SWEEPS = sizeof sweeps / sizeof *sweeps };

// Covers the rest of the last word and the word after it too, which must still be zero.
static bool dest_is_right(const struct sweep* sweep) {
    for (long i = 0; i < words(); i++) {
        if (dest[i] != sweep->expected(i)) return false;
    }
    int tail[2] = {0, 0};
    if (bytes % WORD) {
        int last = sweep->expected(words());
        memcpy(tail, &last, bytes % WORD);
    }
    return memcmp(dest + words(), tail, sizeof tail) == 0;
}

static void run_sweep(const struct sweep* sweep, long least, long most) {
    long unit = sweep->unit == ANY_BYTES ? 1 : sweep->unit == WHOLE_WORDS ? WORD : WORD * pes;
    for (long size = least; size <= most; size *= 2) {
        bytes = size - size % unit;
        if (bytes == 0) continue;
        memset(dest, 0, (words() + 2) * WORD);
        double nanoseconds = nanoseconds_each(sweep->run);
        if (!dest_is_right(sweep)) {
            char reason[80];
            snprintf(reason, sizeof reason, "%s of %ld bytes gave wrong data", sweep->name, bytes);
            give_up(reason);
        }
        if (me == 0) printf("%s,%d,%ld,%.1f\n", sweep->name, pes, bytes, nanoseconds);
        fflush(stdout);
        if (nanoseconds > too_slow_nanoseconds && size * 2 <= most) {
            if (me == 0)
                fprintf(stderr, "%s is too slow to go past %ld bytes\n", sweep->name, bytes);
            return;
        }
    }
}

static void choose(const char* name) {
    for (int i = 0; i < SWEEPS; i++) {
        if (strcasecmp(sweeps[i].name, name) != 0) continue;
        sweeps[i].chosen = true;
        return;
    }
    refuse(
        "'%s' is not --min BYTES, --max BYTES, put, get, broadcast, fcollect, alltoall or reduce",
        name);
}

int main(int argc, char** argv) {
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();

    long least = 1, most = USUAL_MAX;
    bool all = true;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--min") == 0 && i + 1 < argc) {
            least = parse_count(argv[++i], "--min", LARGEST);
        } else if (strcmp(argv[i], "--max") == 0 && i + 1 < argc) {
            most = parse_count(argv[++i], "--max", LARGEST);
        } else {
            choose(argv[i]);
            all = false;
        }
    }
    if (least > most) refuse("--min is %ld, which is more than --max, %ld", least, most);

    long capacity = most / WORD + 2;
    source = symmetric_array(capacity, WORD);
    dest = symmetric_array(capacity, WORD);
    work = symmetric_array(capacity / 2 + SHMEM_REDUCE_MIN_WRKDATA_SIZE, WORD);
    sync_array = new_sync_array();
    for (long i = 0; i < capacity; i++) source[i] = source_word(me, i);

    if (me == 0) printf("operation,pes,bytes,nanoseconds\n");
    for (int i = 0; i < SWEEPS; i++) {
        if (all || sweeps[i].chosen) run_sweep(&sweeps[i], least, most);
    }
    shmem_finalize();
    return 0;
}
