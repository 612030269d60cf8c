// Races between the library's calls, which need no instrumentation. For 3 PEs.
#include <sys/resource.h>

#include "pairs.h"

static void two_writers(void) {
    if (me == 0) shmem_long_p(&v->array[3], 1, 2);  // [writers]
    if (fixed) shmem_barrier_all();
    if (me == 1) shmem_long_p(&v->array[3], 2, 2);  // [writers]
}

static void sync_without_quiet(void) {
    if (me == 0) shmem_long_p(&v->x, 1, 2);  // [sync]
    fixed ? shmem_quiet() : shmem_fence();
    shmem_sync_all();
    if (me == 1) USE(shmem_long_g(&v->x, 2));  // [sync]
}

static void overtaking_put(void) {
    if (me != 0) return;
    shmem_long_p(&v->x, 1, 1);  // [overtake]
    if (fixed) shmem_fence();
    shmem_long_p(&v->x, 2, 1);  // [overtake]
}

static void fence_orders_only_blocking_gets(void) {
    if (me != 0) return;
    shmem_long_p(&v->x, 1, 1);  // [fenced_get]
    shmem_fence();
    if (fixed) shmem_long_get(&v->y, &v->x, 1, 1);
    if (!fixed) shmem_long_get_nbi(&v->y, &v->x, 1, 1);  // [fenced_get]
}

static void pending_get_then_put(void) {
    if (me != 0) return;
    shmem_long_get_nbi(&v->y, &v->x, 1, 1);  // [pending_get]
    fixed ? shmem_quiet() : shmem_fence();
    shmem_long_p(&v->x, 1, 1);  // [pending_get]
}

static void forward_too_soon(void) {
    long buffer;
    shmem_long_get_nbi(&buffer, &v->x, 1, 1);  // [forward]
    if (fixed) shmem_quiet();
    shmem_long_put(&v->array[me], &buffer, 1, 2);  // [forward]
    shmem_quiet();
}

static void fence_is_per_pe(void) {
    if (me == 0) {
        shmem_long_p(&v->x, 1, 2);  // [per_pe]
        fixed ? shmem_quiet() : shmem_fence();
        shmem_long_atomic_set(&v->flag, 1, 1);
    } else if (me == 1) {
        wait_for(&v->flag);
        USE(shmem_long_g(&v->x, 2));  // [per_pe]
    }
}

static void fence_is_per_context(void) {
    shmem_ctx_t ctx;
    shmem_ctx_create(0, &ctx);
    if (me == 0) {
        shmem_ctx_long_p(ctx, &v->x, 1, 1);  // [per_context]
        shmem_ctx_fence(ctx);
        shmem_ctx_long_atomic_set(fixed ? ctx : SHMEM_CTX_DEFAULT, &v->flag, 1, 1);
    } else if (me == 1) {
        wait_for(&v->flag);
        USE(shmem_long_g(&v->x, 1));  // [per_context]
    }
    shmem_ctx_destroy(ctx);
}

static void barrier_leaves_other_contexts(void) {
    shmem_ctx_t ctx;
    shmem_ctx_create(0, &ctx);
    if (me == 0) shmem_ctx_long_p(ctx, &v->x, 1, 2);  // [context]
    if (fixed) shmem_ctx_destroy(ctx);
    shmem_barrier_all();
    if (me == 1) USE(shmem_long_g(&v->x, 2));  // [context]
    if (!fixed) shmem_ctx_destroy(ctx);
}

static void quiet_for_the_wrong_pe(void) {
    const int target = fixed ? 1 : 2;
    if (me != 0) return;
    shmem_long_p(&v->x, 1, 1);  // [pe_quiet]
    shmem_pe_quiet(&target, 1);
    USE(shmem_long_g(&v->x, 1));  // [pe_quiet]
}

static void third_pe_polls(void) {
    if (me == 0) {
        shmem_long_p(&v->x, 1, 2);  // [polls]
        if (fixed) shmem_fence();
        shmem_long_atomic_inc(&v->flag, 2);
    } else if (me == 1) {
        while (shmem_long_atomic_fetch(&v->flag, 2) == 0) continue;
        USE(shmem_long_g(&v->x, 2));  // [polls]
    }
}

static void third_pe_sees_a_fetching_atomic(void) {
    if (me == 0) {
        shmem_long_p(&v->x, 1, 2);  // [fetching]
        if (fixed) shmem_fence();
        shmem_long_p(&v->y, 1, 2);
        USE(shmem_long_atomic_fetch_inc(&v->other[0], 2));
    } else if (me == 1) {
        while (shmem_long_atomic_fetch(&v->other[0], 2) == 0) continue;
        USE(shmem_long_g(&v->x, 2));  // [fetching]
    }
}

static void polls_without_blocking(void) {
    if (me == 0) {
        shmem_long_p(&v->x, 1, 2);  // [polls_nbi]
        if (fixed) shmem_quiet();
        shmem_long_atomic_inc(&v->flag, 2);
    } else if (me == 1) {
        for (long seen = 0; seen == 0; shmem_quiet())
            shmem_long_atomic_fetch_nbi(&seen, &v->flag, 2);
        USE(shmem_long_g(&v->x, 2));  // [polls_nbi]
    }
}

static void strides(void) {
    if (me == 0) shmem_long_iput(v->array, v->other, 2, 1, 50, 2);                     // [strides]
    if (me == 1) shmem_long_iput(v->array + (fixed ? 1 : 98), v->other, 2, 1, 50, 2);  // [strides]
}

static void one_byte_of_long_transfers(void) {
    char* bytes = (char*)v->array;
    if (me == 0) shmem_putmem(bytes + 3, v->other, 5001, 2);             // [bytes]
    if (me == 1) shmem_getmem(v->other, bytes + 5003 + fixed, 3000, 2);  // [bytes]
}

static void atomic_and_put(void) {
    if (me == 0) shmem_long_atomic_add(&v->x, 1, 2);  // [mixed]
    if (me == 1 && fixed) shmem_long_atomic_set(&v->x, 1, 2);
    if (me == 1 && !fixed) shmem_long_p(&v->x, 1, 2);  // [mixed]
}

static void atomic_types(void) {
    if (me == 0) shmem_long_atomic_set(&v->x, 1, 2);  // [types]
    if (me == 1 && fixed) shmem_int64_atomic_set((int64_t*)&v->x, 1, 2);
    if (me == 1 && !fixed) shmem_double_atomic_set((double*)&v->x, 1, 2);  // [types]
}

static void atomic_sizes(void) {
    if (me == 0) shmem_long_atomic_inc(&v->x, 2);                   // [sizes]
    if (me == 1) shmem_int_atomic_inc((int*)&v->x + 1 + fixed, 2);  // [sizes]
}

static void atomicity_domains(void) {
    shmem_team_t team;
    shmem_ctx_t ctx;
    const shmem_team_t parent = fixed ? SHMEM_TEAM_WORLD : SHMEM_TEAM_SHARED;
    shmem_team_split_strided(parent, 0, 1, shmem_team_n_pes(parent), NULL, 0, &team);
    shmem_team_create_ctx(team, 0, &ctx);
    if (me == 0) shmem_ctx_long_atomic_inc(ctx, &v->x, 0);  // [domains]
    if (me == 1) shmem_long_atomic_inc(&v->x, 0);           // [domains]
    shmem_team_destroy(team);
}

static void signal_operators(void) {
    const int op = fixed ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET;
    if (me == 0) shmem_signal_add(&v->signal, 1, 2);                            // [operators]
    if (me == 1) shmem_long_put_signal(&v->x, &v->y, 1, &v->signal, 1, op, 2);  // [operators]
}

static void lock_on_one_side(void) {
    if (fixed || me == 0) shmem_set_lock(&v->lock);
    if (me == 0) shmem_long_p(&v->x, 1, 2);    // [lock]
    if (me == 1) USE(shmem_long_g(&v->x, 2));  // [lock]
    if (fixed || me == 0) shmem_clear_lock(&v->lock);
}

static void sync_of_the_wrong_team(void) {
    shmem_team_t team;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, fixed ? 1 : 2, 2, NULL, 0, &team);
    if (me == 0) shmem_long_p(&v->x, 1, 0);  // [team]
    shmem_quiet();
    if (team != SHMEM_TEAM_INVALID) shmem_team_sync(team);
    if (me == 1) USE(shmem_long_g(&v->x, 0));  // [team]
    shmem_team_destroy(team);
}

static void atomic_before_a_reduction(void) {
    shmem_long_atomic_inc(&v->x, (me + 1) % 3);  // [source]
    if (fixed) shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &v->y, &v->x, 1);  // [source]
}

static void get_after_a_collective(void) {
    shmem_long_collect(SHMEM_TEAM_WORLD, v->array, v->other, me + 1);  // [result]
    if (fixed) shmem_sync_all();
    if (me == 0) USE(shmem_long_g(&v->array[5], 1));  // [result]
}

static void broadcast_orders_only_from_its_root(void) {
    if (me == 0) USE(shmem_long_g(&v->x, 2));  // [root]
    shmem_long_broadcast(SHMEM_TEAM_WORLD, v->array, v->other, 1, fixed ? 0 : 1);
    if (me == 1) shmem_long_p(&v->x, 1, 2);  // [root]
}

static void psync_reused(void) {
    long* second = fixed ? v->second_psync : v->psync;
    shmem_long_sum_to_all(&v->y, &v->x, 1, 0, 0, 3, v->work, v->psync);   // [psync]
    shmem_long_max_to_all(&v->ack, &v->x, 1, 0, 0, 3, v->other, second);  // [psync]
    shmem_barrier_all();
    for (int i = 0; i < 3; ++i) shmem_barrier(0, 0, 3, v->psync);
}

static void intended(void) {
    if (fixed) shmemx_ignore_races(&v->x, 2 * sizeof v->x);
    shmem_barrier_all();
    shmem_long_p(&v->y, me, 0);  // [intended]
}

// These two are correct either way.
static void spin_on_volatile_flags(void) {
    for (long round = 1; round <= 20 && me < 2; ++round) {
        if (me == 1)
            while (*(volatile long*)&v->flag != round) continue;
        shmem_long_put(me == 0 ? v->array : v->other, me == 0 ? v->other : v->array, 100, 1 - me);
        shmem_fence();
        shmem_long_p(&v->flag, round, 1 - me);
        if (me == 0)
            while (*(volatile long*)&v->flag != round) continue;
    }
}

static void home_made_lock(void) {
    for (int round = 0; round < 5; ++round) {
        while (shmem_long_atomic_compare_swap(&v->lock, 0, 1, 0) != 0) continue;
        shmem_long_p(&v->x, shmem_long_g(&v->x, 0) + 1, 0);
        shmem_fence();
        shmem_long_atomic_set(&v->lock, 0, 0);
    }
}

// Every round has a new epoch, fence, quiet and milestone, and none of them may stay.
static void memory_stays_bounded(void) {
    struct rusage early = {0}, late;
    if (!fixed || getenv("LONG_RUN") == NULL || me != 0) return;
    for (long round = 1; round <= 40000; ++round) {
        shmem_long_put_signal_nbi(&v->x, &v->y, 1, &v->signal, round, SHMEM_SIGNAL_SET, 0);
        shmem_signal_wait_until(&v->signal, SHMEM_CMP_EQ, round);
        shmem_fence();
        shmem_quiet();
        v->y = v->x;
        if (round == 1000) getrusage(RUSAGE_SELF, &early);
    }
    getrusage(RUSAGE_SELF, &late);
    if (late.ru_maxrss > early.ru_maxrss + 512) abort();
}

int main(int argc, char** argv) {
    static void (*const cases[])(void) = {two_writers,
                                          sync_without_quiet,
                                          overtaking_put,
                                          fence_orders_only_blocking_gets,
                                          pending_get_then_put,
                                          forward_too_soon,
                                          fence_is_per_pe,
                                          fence_is_per_context,
                                          barrier_leaves_other_contexts,
                                          quiet_for_the_wrong_pe,
                                          third_pe_polls,
                                          third_pe_sees_a_fetching_atomic,
                                          polls_without_blocking,
                                          strides,
                                          one_byte_of_long_transfers,
                                          atomic_and_put,
                                          atomic_types,
                                          atomic_sizes,
                                          atomicity_domains,
                                          signal_operators,
                                          lock_on_one_side,
                                          sync_of_the_wrong_team,
                                          atomic_before_a_reduction,
                                          get_after_a_collective,
                                          broadcast_orders_only_from_its_root,
                                          psync_reused,
                                          intended,
                                          spin_on_volatile_flags,
                                          home_made_lock,
                                          memory_stays_bounded,
                                          NULL};
    return run_cases(cases, argc, argv);
}
