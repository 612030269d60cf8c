// Each case is a racy program and its repair, told apart by `fixed`. The two lines that race end
// with the same [mark]. All cases run in one job, each on variables of its own.
#pragma once

#include <shmemx.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 1100 };

struct variables {
    long x, y, flag, ack, lock;
    uint64_t signal;
    long array[WORDS], other[WORDS];
    long psync[SHMEM_SYNC_SIZE], second_psync[SHMEM_SYNC_SIZE], work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
};

static bool fixed;
static int me;
static struct variables* v;
// Keeps a load from being optimised away.
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static inline void wait_for(long* flag) { shmem_long_wait_until(flag, SHMEM_CMP_NE, 0); }

static inline int run_cases(void (*const* cases)(void), int argc, char** argv) {
    int provided;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
    me = shmem_my_pe();
    for (; *cases != NULL; ++cases) {
        v = shmem_calloc(1, sizeof *v);
        (*cases)();
        shmem_free(v);
    }
    shmem_finalize();
    return 0;
}
