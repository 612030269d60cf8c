// OpenMP's lock routines, which both runtimes have.
#include "inspect/races/hooks/hooks.h"

#define LOCK_ROUTINES(set, test, unset)       \
    WRAP(void, set, void* lock) {             \
        __real_##set(lock);                   \
        acquire(lock);                        \
    }                                         \
    WRAP(int, test, void* lock) {             \
        const int held = __real_##test(lock); \
        if (held != 0) acquire(lock);         \
        return held;                          \
    }                                         \
    WRAP(void, unset, void* lock) {           \
        release(lock);                        \
        __real_##unset(lock);                 \
    }
LOCK_ROUTINES(omp_set_lock, omp_test_lock, omp_unset_lock)
LOCK_ROUTINES(omp_set_nest_lock, omp_test_nest_lock, omp_unset_nest_lock)
