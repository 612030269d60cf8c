// Programs whose calls, bytes and waits are known in advance.
#include <pthread.h>
#include <shmemx.h>
#include <time.h>
#include <unistd.h>

#include "../api/programs/scenario.h"

static long counter;
static char buffer[4096];
static int me, next;

static void nap(long milliseconds) {
    const struct timespec length = {0, milliseconds * 1000000};
    nanosleep(&length, NULL);
}

static void increment(long times) {
    for (long i = 0; i < times; ++i) shmem_long_atomic_inc(&counter, next);
}

static void ring(void) {
    static long sums[3];
    char local[sizeof buffer] = {0};
    for (int i = 0; i < 10; ++i) shmem_putmem(buffer, local, 100 * (size_t)(me + 1), next);  // PUT
    shmem_getmem(local, buffer, 7, 0);
    increment(5);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, sums, sums, 3);
}

static void last_pe_is_late(void) {
    shmem_sync_all();
    if (next == 0) nap(400);
    shmem_barrier_all();
}

static void paused(void) {
    increment(1);
    shmem_pcontrol(0);
    increment(10);
    shmem_pcontrol(1);
    increment(100);
    shmem_pcontrol(-1);
    increment(1000);
    shmem_pcontrol(2);
    increment(10000);
}

static void init_again_elsewhere(void) {
    increment(1);
    EXPECT(chdir("/") == 0);
    shmem_pcontrol(0);
    shmem_finalize();
    shmem_init();
    increment(10);
}

static void no_finalize(void) {
    increment(3);
    if (me == 0) nap(400);
    exit(EXIT_SUCCESS);
}

static void* increment_in_thread(void* unused) {
    increment(100);
    return unused;
}

static void threads_come_and_go(void) {
    for (int round = 0; round < 50; ++round) {
        pthread_t threads[3];
        for (int i = 0; i < 3; ++i) {
            EXPECT(pthread_create(&threads[i], NULL, increment_in_thread, NULL) == 0);
        }
        for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
    }
}

// Calls alternate between two sites, so that none join, and are too slow to be sampled. The longest
// one comes late.
static void long_run(void) {
    for (int i = 0; i < 50000; ++i) {
        shmem_long_p(&counter, i, me);
        shmem_fence();
        for (const double until = shmemx_wtime() + 3e-6; shmemx_wtime() < until;) continue;
        if (i == 40000) last_pe_is_late();
    }
}

static void rapid_calls(void) {
    const size_t before = peak_memory();
    increment(300001);
    for (int i = 0; i < 200003; ++i) {
        shmem_long_p(&counter, i, me);
        shmem_fence();
    }
    EXPECT(peak_memory() < before + 16 * MEBIBYTE);
}

static int answer_handler;

static void on_answer(const shmemx_am_message_t* message) { counter += (long)message->size; }

static void on_question(const shmemx_am_message_t* message) {
    shmemx_am_reply(answer_handler, NULL, 0, buffer, message->size / 10);
}

__attribute__((noinline)) static void wrapper(void) { shmem_quiet(); }

static void phases_of_messages(void) {
    answer_handler = shmemx_am_register(on_answer);
    const int question_handler = shmemx_am_register(on_question);
    for (int round = 0; round < 2; ++round) {
        shmemx_profile_phase("ask <b>");
        shmemx_am_request(question_handler, NULL, 0, buffer, 100, next);
        shmemx_profile_phase(NULL);
        shmemx_am_quiet();
    }
    shmemx_profile_phase("wrapped");
    for (int i = 0; i < 3; ++i) wrapper();  // MOSTLY
    wrapper();
    shmemx_profile_phase(NULL);
}

static void* await_counter(void* unused) {
    shmem_long_wait_until(&counter, SHMEM_CMP_EQ, 1);
    return unused;
}

static void threads_wait(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; ++i) EXPECT(pthread_create(&threads[i], NULL, await_counter, NULL) == 0);
    nap(300);
    increment(1);
    for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
}

static void hang(void) {
    increment(7);
    shmem_long_wait_until(&counter, SHMEM_CMP_EQ, -1);
}

// The tests give it a hostile symbol, and its source file has a hostile name.
void hostile_function(void);

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {
        SCENARIO(ring),         SCENARIO(last_pe_is_late),
        SCENARIO(paused),       SCENARIO(init_again_elsewhere),
        SCENARIO(no_finalize),  SCENARIO(threads_come_and_go),
        SCENARIO(long_run),     SCENARIO(hostile_function),
        SCENARIO(rapid_calls),  SCENARIO(phases_of_messages),
        SCENARIO(threads_wait), SCENARIO(hang),
    };
    EXPECT(argc == 2);
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    me = shmem_my_pe();
    next = (me + 1) % shmem_n_pes();
    RUN_NAMED(argv[1], scenarios);
    shmem_finalize();
}

#line 7 "<!--<script>\"{{profile}}\\\377.c"
void hostile_function(void) {
    shmem_quiet();
    increment(1);
}
