// What the example applications share: arguments, memory, a clock and sums over all PEs.
// Everything here is both C11 and C++, and OpenSHMEM 1.4.
#pragma once

#include <shmem.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Ends the job with one message, for a problem that every PE finds at the same point.
__attribute__((format(printf, 1, 2), noreturn)) static inline void refuse(const char* format, ...) {
    if (shmem_my_pe() == 0) {
        va_list arguments;
        va_start(arguments, format);
        vfprintf(stderr, format, arguments);
        va_end(arguments);
        fputc('\n', stderr);
    }
    shmem_finalize();
    exit(2);
}

// Ends the job for a problem that this PE may be alone in finding.
__attribute__((noreturn)) static inline void give_up(const char* reason) {
    fprintf(stderr, "PE %d: %s\n", shmem_my_pe(), reason);
    shmem_global_exit(1);
    abort();
}

// Reads a count such as 5000, 64k or 2M, where k, m and g are powers of 1024 in either case.
static inline long parse_count(const char* text, const char* what, long most) {
    char* end;
    long count = strtol(text, &end, 10);
    int shift = 0;
    switch (*end) {
        case 'k':
        case 'K': shift = 10; break;
        case 'm':
        case 'M': shift = 20; break;
        case 'g':
        case 'G': shift = 30; break;
    }
    if (shift) end++;
    end += strspn(end, " \t\r\n");
    if (*end || count < 1 || count > most >> shift)
        refuse("%s must be a whole number from 1 to %ld, such as 500 or 2k, not '%s'", what, most,
               text);
    return count << shift;
}

// The program's one optional argument.
static inline long problem_size(int argc, char** argv, const char* what, long usual, long most) {
    if (argc > 2) refuse("%s takes at most one argument: %s", argv[0], what);
    return argc == 2 ? parse_count(argv[1], what, most) : usual;
}

// Zeroed memory that other PEs can reach. Every PE calls this with the same arguments.
static inline void* symmetric_array(size_t count, size_t size) {
    void* array = shmem_calloc(count, size);
    if (!array) refuse("the symmetric heap has no room for %zu more bytes", count * size);
    return array;
}

// Zeroed memory for this PE alone.
static inline void* private_array(size_t count, size_t size) {
    void* array = calloc(count, size);
    if (!array) give_up("out of memory");
    return array;
}

// Items are dealt out in blocks: item i is at index i % block on PE i / block. The last PEs may
// hold fewer than a block, or none.
struct share {
    long block;
    long first;  // This PE holds `count` items, from this one on.
    long count;
};

static inline struct share share_of(long items) {
    long block = (items + shmem_n_pes() - 1) / shmem_n_pes();
    long first = block * shmem_my_pe();
    long left = first < items ? items - first : 0;
    const struct share mine = {block, first, left < block ? left : block};
    return mine;
}

// The n-th number of a random-looking sequence (SplitMix64). Any PE can compute any of them, so a
// problem is the same however many PEs share it.
static inline uint64_t random_number(uint64_t n) {
    uint64_t x = (n + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

static inline double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// The time once every PE has got here and all their puts and atomics are complete.
static inline double seconds_after_barrier(void) {
    shmem_barrier_all();
    return seconds_now();
}

// A pSync array for any active-set collective, ready on every PE.
static inline long* new_sync_array(void) {
    long* sync = (long*)symmetric_array(SHMEM_SYNC_SIZE, sizeof *sync);
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) sync[i] = SHMEM_SYNC_VALUE;
    shmem_barrier_all();
    return sync;
}

typedef void long_reduction(long*, const long*, int, int, int, int, long*, long*);

// Combines one value from each PE. No PE returns before all have called.
static inline long reduce_over_pes(long_reduction* reduce, long value) {
    static struct operands { long source, dest, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE]; } * space;
    static long* sync;
    if (!space) {
        space = (struct operands*)symmetric_array(1, sizeof *space);
        sync = new_sync_array();
    }
    space->source = value;
    shmem_barrier_all();  // No PE may still be using the arrays for the previous reduction.
    reduce(&space->dest, &space->source, 1, 0, 0, shmem_n_pes(), space->work, sync);
    return space->dest;
}

static inline long sum_over_pes(long value) {
    return reduce_over_pes(shmem_long_sum_to_all, value);
}

// Prints the application's one line, given the errors that this PE found. Returns the exit status.
static inline int report(const char* name, double seconds, long size, const char* unit,
                         long errors) {
    errors = sum_over_pes(errors);
    if (shmem_my_pe() == 0) {
        int pes = shmem_n_pes();
        printf("%s: %.6f s, %ld %s, %d PE%s, ", name, seconds, size, unit, pes, pes > 1 ? "s" : "");
        if (errors)
            printf("WRONG in %ld checks\n", errors);
        else
            printf("verified\n");
        fflush(stdout);
    }
    return errors ? 1 : 0;
}
