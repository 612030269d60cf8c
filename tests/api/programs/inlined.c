// Uses a routine of each kind that is inlined, and prints those that called the library. It is
// linked with --wrap for their relays, which unlike the routines themselves leaves the inline path
// open.
#include <shmem.h>

#include "scenario.h"

static const char* volatile relayed;

#define SPY(result, name, parameters, arguments)    \
    result __real_isomer_call_##name parameters;    \
    result __wrap_isomer_call_##name parameters {   \
        relayed = #name;                            \
        return __real_isomer_call_##name arguments; \
    }
SPY(int, n_pes, (void), ())
SPY(long, long_g, (const long* source, int pe), (source, pe))
SPY(long, long_atomic_swap, (long* dest, long value, int pe), (dest, value, pe))
SPY(int, long_test, (long* ivar, int cmp, long value), (ivar, cmp, value))

static void note(void) {
    if (relayed && shmem_my_pe() == 0) printf("%s ", relayed);
    relayed = NULL;
}

static long word = 5;

void try_routines(int other) {
    EXPECT(shmem_n_pes() == 2);
    note();
    EXPECT(shmem_long_g(&word, other) == 5);
    note();
    EXPECT(shmem_long_atomic_swap(&word, 5, other) == 5);
    note();
    EXPECT(!shmem_long_test(&word, SHMEM_CMP_GT, 5));
    note();
}

int main(void) {
    shmem_init();
    void (*volatile not_cold)(int) = try_routines;
    not_cold(1 - shmem_my_pe());
    shmem_finalize();
    return 0;
}
