// Races that involve the program's own loads and stores. For 3 PEs.
#include "pairs.h"

static long table[8];

static void missing_barrier(void) {
    if (me == 0) shmem_long_p(&table[2], 1, 1);  // [barrier]
    if (fixed) shmem_barrier_all();
    if (me == 1) USE(table[2]);  // [barrier]
}

static void store_and_get(void) {
    if (me == 1) v->x = 1;  // [store]
    if (fixed) shmem_sync_all();
    if (me == 0) USE(shmem_long_g(&v->x, 1));  // [store]
}

static void early_read(void) {
    long result = 0;
    shmem_long_get_nbi(&result, &v->x, 1, 1);  // [early_read]
    if (fixed) shmem_quiet();
    USE(result);  // [early_read]
    shmem_quiet();
}

static void early_reuse(void) {
    long* buffer = calloc(2, sizeof *buffer);
    shmem_long_put_nbi(&v->array[me], buffer, 1, 1);  // [early_reuse]
    USE(buffer[0]);
    buffer[1] = 1;
    fixed ? shmem_quiet() : shmem_fence();
    buffer[0] = 1;  // [early_reuse]
    shmem_quiet();
    free(buffer);
}

// Each loop begins in memory that does not matter.
static void loops_reach_a_lent_buffer(void) {
    long* words = calloc(64, sizeof *words);
    char* bytes = calloc(64, 1);
    shmem_long_get_nbi(&words[40], &v->x, 1, 1);  // [words]
    if (fixed) shmem_quiet();
    for (int i = 0; i < 64; ++i) USE(words[i]);  // [words]
    shmem_quiet();
    shmem_getmem_nbi(&bytes[40], &v->x, 1, 1);  // [bytes]
    if (fixed) shmem_quiet();
    for (int i = 0; i < 64; ++i) USE(bytes[i]);  // [bytes]
    shmem_quiet();
    free(bytes);
    free(words);
}

static void update_amid_repeated_loads(void) {
    for (int round = 0; round < 20; ++round) {
        USE(v->x);  // [amid]
        shmem_fence();
        if (round == 15) shmem_long_atomic_inc(&v->x, me);  // [amid]
        if (fixed) shmem_quiet();
    }
}

// The get holds the put back until the loads are over, and orders nothing.
static void put_follows_some_repeated_loads(void) {
    shmemx_ignore_races(&v->ack, sizeof v->ack);
    shmem_barrier_all();
    if (me == 1) {
        for (int round = 0; round < 20; ++round) {
            USE(v->x);  // [some]
            if (round == (fixed ? 19 : 18)) shmem_long_p(&v->flag, 1, 0);
            shmem_fence();
        }
        v->ack = 1;
    } else if (me == 0) {
        wait_for(&v->flag);
        while (shmem_long_g(&v->ack, 1) == 0) continue;
        shmem_long_p(&v->x, 1, 1);  // [some]
    }
}

static void early_free(void) {
    long* buffer = calloc(2, sizeof *buffer);
    shmem_long_put_nbi(&v->array[me], buffer, 1, 1);  // [early_free]
    if (fixed) shmem_quiet();
    free(buffer);  // [early_free]
    shmem_quiet();
}

static void early_fetched_value(void) {
    long old = 0;
    shmem_long_atomic_fetch_inc_nbi(&old, &v->x, 1);  // [fetched]
    if (fixed) shmem_quiet();
    USE(old);  // [fetched]
    shmem_quiet();
}

static void flag_without_fence(void) {
    if (me == 0) {
        shmem_long_put(v->array, v->other, WORDS, 1);  // [fence]
        if (fixed) shmem_fence();
        shmem_long_atomic_set(&v->flag, 1, 1);
    } else if (me == 1) {
        wait_for(&v->flag);
        v->flag = 0;
        for (int i = WORDS - 1; i >= 0; --i) USE(v->array[i]);  // [fence]
    }
}

static void signal_vouches_only_for_its_data(void) {
    if (me == 0) {
        shmem_long_p(&v->y, 1, 1);  // [signal]
        if (fixed) shmem_fence();
        shmem_long_put_signal_nbi(&v->x, &v->ack, 1, &v->signal, 1, SHMEM_SIGNAL_SET, 1);
    } else if (me == 1) {
        shmem_signal_wait_until(&v->signal, SHMEM_CMP_EQ, 1);
        USE(v->x);
        USE(v->y);  // [signal]
    }
}

static void buffer_reused_without_acknowledgement(void) {
    if (me == 0) {
        shmem_long_put_signal(&v->x, &v->y, 1, &v->signal, 1, SHMEM_SIGNAL_ADD, 1);
        shmem_quiet();
        wait_for(&v->ack);
        shmem_long_p(&v->x, 2, 1);  // [ack]
    } else if (me == 1) {
        while (shmem_signal_fetch(&v->signal) == 0) continue;
        if (!fixed) shmem_long_p(&v->ack, 1, 0);
        USE(v->x);  // [ack]
        if (fixed) shmem_long_p(&v->ack, 1, 0);
    }
}

static void wait_for_one_of_two(void) {
    if (me > 0) {
        shmem_long_p(&v->other[me], 1, 0);  // [any]
        shmem_fence();
        shmem_long_atomic_set(&v->array[me - 1], 1, 0);
        return;
    }
    const int excluded[2] = {0, !fixed};
    shmem_long_wait_until_all(v->array, 2, excluded, SHMEM_CMP_EQ, 1);
    USE(v->other[1]);
    USE(v->other[2]);  // [any]
}

static void atomic_and_increment(void) {
    if (me == 0) shmem_long_atomic_inc(&v->x, 1);  // [increment]
    if (me == 1 && fixed) shmem_long_atomic_inc(&v->x, 1);
    if (me == 1 && !fixed) ++v->x;  // [increment]
}

static void copy_through_a_pointer(void) {
    void (*put)(void*, const void*, size_t, int) = shmem_putmem;
    long copy[40];
    if (me == 0) put(&v->array[39 + fixed], &v->x, 1, 1);  // [memcpy]
    if (me == 1) memcpy(copy, v->array, sizeof copy);      // [memcpy]
    USE(copy);
}

static void dest_is_not_ready(void) {
    v->y = 0;  // [dest]
    v->x = me;
    if (fixed) shmem_sync_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &v->y, &v->x, 1);  // [dest]
    v->ack = v->y;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &v->ack, &v->ack, 1);
}

static void own_store_under_a_lock(void) {
    if (fixed || me != 0) shmem_set_lock(&v->lock);
    if (me == 0) v->x = 1;                   // [lock]
    if (me != 0) shmem_long_p(&v->x, 2, 0);  // [lock]
    if (fixed || me != 0) shmem_clear_lock(&v->lock);
}

static void store_through_shmem_ptr(void) {
    long* theirs = shmem_ptr(&v->x, 1);
    if (me == 0 && theirs != NULL) *theirs = 1;  // [mapped]
    if (fixed) shmem_sync_all();
    if (me == 1) USE(v->x);  // [mapped]
}

static void result_before_the_request_completes(void) {
    shmemx_req_h request;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, &v->y, &v->x, 1, &request);  // [request]
    if (fixed) shmemx_req_wait(&request);
    USE(v->y);  // [request]
    if (!fixed) shmemx_req_wait(&request);

    shmem_long_p(&v->flag, 1, (me + 1) % 3);
    shmemx_barrier_all_nb(&request);
    shmemx_req_wait(&request);
    USE(v->flag);
}

static bool was_handled;

static void on_message(const shmemx_am_message_t* message) {
    USE(*(long*)message->payload);
    USE(v->y);  // [message]
    was_handled = true;
}

static void put_before_a_message(void) {
    const int handler = shmemx_am_register(on_message);
    if (me == 0) {
        shmem_long_p(&v->y, 1, 1);  // [message]
        fixed ? shmem_quiet() : shmem_fence();
        shmemx_am_request_long(handler, NULL, 0, &v->x, &v->ack, sizeof v->x, 1);
    }
    while (me == 1 && !was_handled) shmemx_am_poll();
    shmemx_am_quiet();
    v->x = 2;
}

// Correct either way.
static void spin_on_a_volatile_flag(void) {
    if (me == 0) {
        shmem_long_put(v->array, v->other, 9, 1);
        shmem_fence();
        shmem_long_p(&v->flag, 1, 1);
    } else if (me == 1) {
        while (*(volatile long*)&v->flag == 0) continue;
        v->flag = v->array[8];
    }
}

int main(int argc, char** argv) {
    static void (*const cases[])(void) = {missing_barrier,
                                          store_and_get,
                                          early_read,
                                          early_reuse,
                                          loops_reach_a_lent_buffer,
                                          update_amid_repeated_loads,
                                          put_follows_some_repeated_loads,
                                          early_free,
                                          early_fetched_value,
                                          flag_without_fence,
                                          signal_vouches_only_for_its_data,
                                          buffer_reused_without_acknowledgement,
                                          wait_for_one_of_two,
                                          atomic_and_increment,
                                          copy_through_a_pointer,
                                          dest_is_not_ready,
                                          own_store_under_a_lock,
                                          store_through_shmem_ptr,
                                          put_before_a_message,
                                          result_before_the_request_completes,
                                          spin_on_a_volatile_flag,
                                          NULL};
    return run_cases(cases, argc, argv);
}
