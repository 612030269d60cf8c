// The frame of the program that families.py writes, which defines CASES. PE 0 makes the calls.
//
//   families try CASE...     makes each call once, between two lines on standard error
//   families time CASE...    prints each case's name and nanoseconds
#include <shmemx.h>

#include "timing.h"

enum { WORDS = 64 };

static int me, peer;
static shmem_ctx_t context;
static long *words, *flags, *signal_word;  // Symmetric.
static long buffer[WORDS];

#define KEEP(result) __asm__ volatile("" : : "r"(result))

// Unrolled, so that the loop's own branch does not hide a routine that takes a cycle. The barrier
// keeps the compiler from moving any part of a call out of the loop.
#define CASE(name, statement)                                      \
    static void time_##name(long count) {                          \
        if (me != 0) return;                                       \
        _Pragma("GCC unroll 4") for (long i = 0; i < count; i++) { \
            statement __asm__ volatile("" : : : "memory");         \
        }                                                          \
    }
CASES
#undef CASE

static void run_case(const char* name, operation* run, char** arguments) {
    bool chosen = false;
    for (char** each = arguments + 1; *each; each++) chosen |= strcmp(name, *each) == 0;
    if (chosen && strcmp(arguments[0], "time") == 0) {
        double nanoseconds = nanoseconds_each(run);
        if (me == 0) printf("%s %.2f\n", name, nanoseconds);
    } else if (chosen && me == 0) {
        fprintf(stderr, "trying %s\n", name);
        run(1);
        fputs("done\n", stderr);
    }
}

int main(int argc, char** argv) {
    (void)argc;
    shmem_init();
    me = shmem_my_pe();
    peer = shmem_n_pes() - 1;
    words = symmetric_array(WORDS, sizeof(long));
    flags = symmetric_array(WORDS, sizeof(long));
    signal_word = symmetric_array(1, sizeof(long));
    if (shmem_ctx_create(0, &context) != 0) give_up("could not create a context");
#define CASE(name, statement) run_case(#name, time_##name, argv + 1);
    CASES
    shmem_barrier_all();
    shmem_ctx_destroy(context);
    shmem_finalize();
    return 0;
}
