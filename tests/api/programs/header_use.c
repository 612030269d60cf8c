// Compiled, never run, as every dialect of C and C++.
#include <mpp/shmem.h>
#include <mpp/shmemx.h>
#include <pshmem.h>
#include <shmem.h>
#include <shmemx.h>

#if SHMEM_MAJOR_VERSION != 1 || SHMEM_MINOR_VERSION != 6 || _SHMEM_MINOR_VERSION != 6
#error "The version must be usable in #if"
#endif

#if defined(I) || defined(complex)
#error "complex.h takes names that programs use"
#endif
float I;

#define REQUIRE(name, condition) typedef char name[(condition) ? 1 : -1]
REQUIRE(config_is_one_int, sizeof(shmem_team_config_t) == sizeof(int));
#define SAME_SYNC_SIZE(kind) REQUIRE(kind##_is_equal, SHMEM_##kind##_SYNC_SIZE == SHMEM_SYNC_SIZE)
SAME_SYNC_SIZE(BARRIER);
SAME_SYNC_SIZE(BCAST);
SAME_SYNC_SIZE(REDUCE);
SAME_SYNC_SIZE(COLLECT);
SAME_SYNC_SIZE(ALLTOALL);
SAME_SYNC_SIZE(ALLTOALLS);

// Handles are pointers, and link-time constants.
shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, SHMEM_TEAM_INVALID};
shmem_ctx_t contexts[] = {SHMEM_CTX_DEFAULT, SHMEM_CTX_INVALID};
const void* handles[] = {SHMEM_TEAM_WORLD, SHMEM_CTX_DEFAULT};

shmem_team_config_t config = {1};
char vendor[SHMEM_MAX_NAME_LEN] = SHMEM_VENDOR_STRING;
long sync_array[SHMEM_SYNC_SIZE] = {SHMEM_SYNC_VALUE};
void (*inlined_routine)(long*, long, int) = shmem_long_p;
int (*inlined_query)(void) = shmem_my_pe;
#ifdef __cplusplus
auto inlined_without_arguments = &shmem_quiet;
#else
int shmem_n_pes(void);  // Old programs declare what they use.
#endif
long word;

long routines_are_expressions(int choice) {
    choice ? shmem_long_p(&word, 1, 0) : shmem_quiet();
    (shmem_long_p)(&word, 2, 0);
    (void)shmem_double_g((const double*)sync_array, 0);
    return shmem_fence(), shmem_long_g(&word, 0) + pshmem_long_g(&word, 0);
}

int deprecated_routines_do_not_warn(void) {
    start_pes(0);
    shfree(shmalloc(1));
    shmem_long_inc(&word, 0);
    shmem_wait(&word, 0);
    shmem_wait_until(&word, _SHMEM_CMP_EQ, 0);
    shmem_sync(0, 0, 1, sync_array);
    return _my_pe();
}

#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
int generic_routines(shmem_ctx_t context, const long* constant) {
    shmem_p(&word, shmem_g(context, constant, shmem_g(&config.num_contexts, 0)), 0);
    shmem_put(context, &word, constant, 1, 0);
    return shmem_sync(SHMEM_TEAM_WORLD);
}
#endif
