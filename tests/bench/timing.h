// Timing for the benchmarks, on top of the examples' helpers.
#pragma once

#include "../../examples/support.h"

enum { BATCHES = 5, BATCH_NANOSECONDS = 3000000 };

// Does an operation `count` times. Every PE calls it with the same count.
typedef void operation(long count);

static inline long max_over_pes(long value) {
    return reduce_over_pes(shmem_long_max_to_all, value);
}

// Every PE gets the slowest PE's reading, so that all choose the same next count.
static inline long batch_nanoseconds(operation* run, long count) {
    double start = seconds_after_barrier();
    run(count);
    return max_over_pes((long)((seconds_now() - start) * 1e9));
}

static inline int ascending(const void* a, const void* b) {
    long x = *(const long*)a, y = *(const long*)b;
    return (x > y) - (x < y);
}

// The median over batches that are long enough to time.
static inline double nanoseconds_each(operation* run) {
    long count = 1;
    // Two long batches in a row end the search: a single one may have been interrupted.
    for (int long_batches = 0; long_batches < 2;) {
        if (batch_nanoseconds(run, count) >= BATCH_NANOSECONDS) {
            long_batches++;
        } else {
            long_batches = 0;
            count *= 2;
        }
    }
    long batches[BATCHES];
    for (int i = 0; i < BATCHES; i++) batches[i] = batch_nanoseconds(run, count);
    qsort(batches, BATCHES, sizeof *batches, ascending);
    long median = batches[BATCHES / 2];
    return (double)median / (double)count;
}
