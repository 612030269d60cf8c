// Floods of small operations, which gather in lanes, keep every promise that single ones make.
#include <pthread.h>
#include <sched.h>
#include <shmemx.h>
#include <unistd.h>

#include "../api/programs/scenario.h"

enum { CELLS = 64, ROUNDS = 3000, MOST_PES = 8 };

static int me, pes;
static long* heap_cells;
static long static_cells[CELLS];

static void expect_each(long* cells, long wanted) {
    shmem_barrier_all();
    for (int i = 0; i < CELLS; ++i) EXPECT(cells[i] == wanted);
    memset(cells, 0, CELLS * sizeof *cells);
    shmem_barrier_all();
}

static void add_to_all(shmem_ctx_t ctx, long* cells, int rounds) {
    for (int n = 0; n < rounds * CELLS; ++n) {
        for (int pe = 0; pe < pes; ++pe) shmem_ctx_long_atomic_add(ctx, &cells[n % CELLS], 1, pe);
    }
}

static void every_kind(void) {
    static long fetched[MOST_PES][CELLS];
    static float reals[MOST_PES][CELLS];
    static short triples[MOST_PES][CELLS][3];
    for (int pe = 0; pe < pes; ++pe) {
        for (int i = 0; i < CELLS; ++i) shmem_float_atomic_set(&reals[me][i], (float)(i + pe), pe);
        for (int i = 0; i < CELLS; ++i) {
            const short triple[3] = {(short)i, (short)me, (short)pe};
            shmem_short_put(triples[me][i], triple, 3, pe);
        }
        for (int i = 0; i < CELLS; ++i) shmem_long_atomic_inc(&static_cells[i], pe);
    }
    for (int i = 0; i < CELLS; ++i) heap_cells[i] = 1000L * me + i;
    expect_each(static_cells, pes);
    for (int pe = 0; pe < pes; ++pe) {
        for (int i = 0; i < CELLS; ++i) {
            const short* triple = triples[pe][i];
            EXPECT(reals[pe][i] == (float)(i + me));
            EXPECT(triple[0] == i && triple[1] == pe && triple[2] == me);
            shmem_long_get_nbi(&fetched[pe][i], &heap_cells[i], 1, pe);
        }
        shmem_pe_quiet(&pe, 1);
        for (int i = 0; i < CELLS; ++i) EXPECT(fetched[pe][i] == 1000L * pe + i);
    }
    shmem_barrier_all();
    memset(heap_cells, 0, CELLS * sizeof *heap_cells);
    shmem_barrier_all();
}

// The flag is in other memory than the data, and then a signal, which takes a PE from its gateway.
static void fences(void) {
    static long flag;
    static uint64_t signal;
    const int far = (me + pes / 2) % pes;
    for (long round = 1; round <= 40; ++round) {
        shmem_ctx_t ctx;
        EXPECT(shmem_ctx_create(0, &ctx) == 0);
        for (int i = 0; i < CELLS; ++i) shmem_ctx_long_p(ctx, &heap_cells[i], round, far);
        shmem_ctx_fence(ctx);
        if (round % 2 == 0) {
            shmem_ctx_long_p(ctx, &flag, round, far);
            shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
        } else {
            shmem_ctx_long_put_signal(ctx, &flag, &round, 1, &signal, round, SHMEM_SIGNAL_SET, far);
            shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, round);
        }
        for (int i = 0; i < CELLS; ++i) EXPECT(heap_cells[i] == round);
        shmem_ctx_destroy(ctx);
        expect_each(heap_cells, round);
    }
}

// Neither the sender nor the target calls the library again.
static void left_behind(void) {
    shmem_ctx_t ctx;
    EXPECT(shmem_ctx_create(0, &ctx) == 0);
    add_to_all(ctx, heap_cells, 11);
    for (int i = 0; i < CELLS; ++i) {
        while (__atomic_load_n(&heap_cells[i], __ATOMIC_ACQUIRE) != 11L * pes) sched_yield();
    }
    expect_each(heap_cells, 11L * pes);
    shmem_ctx_destroy(ctx);
}

static void team_context(void) {
    shmem_team_t reversed;
    shmem_ctx_t ctx;
    const shmem_team_config_t config = {1};
    EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, &config,
                                    SHMEM_TEAM_NUM_CONTEXTS, &reversed) == 0);
    EXPECT(shmem_team_create_ctx(reversed, SHMEM_CTX_PRIVATE, &ctx) == 0);
    for (int n = 0; n < 20 * CELLS; ++n) {
        for (int rank = 0; rank < pes; ++rank)
            shmem_ctx_long_atomic_add(ctx, &heap_cells[n % CELLS], rank, rank);
    }
    shmem_ctx_destroy(ctx);
    expect_each(heap_cells, 20L * pes * (pes - 1 - me));
    shmem_team_destroy(reversed);
}

static void* add_and_look(void* shared) {
    shmem_ctx_t ctx = shared;
    for (int pe = 0; pe < pes; ++pe) {
        add_to_all(ctx, heap_cells, ROUNDS / 30);
        shmem_ctx_fence(ctx);
        EXPECT(shmem_ctx_long_atomic_fetch(ctx, &heap_cells[CELLS - 1], pe) >=
               (pe + 1L) * (ROUNDS / 30));
    }
    return NULL;
}

// The context's maker, which takes no lock, sends while the others do.
static void threads(void) {
    pthread_t senders[3];
    shmem_ctx_t ctx;
    EXPECT(shmem_ctx_create(0, &ctx) == 0);
    for (int i = 0; i < 3; ++i) pthread_create(&senders[i], NULL, add_and_look, ctx);
    add_to_all(ctx, heap_cells, ROUNDS);
    for (int i = 0; i < 3; ++i) pthread_join(senders[i], NULL);
    shmem_ctx_destroy(ctx);
    expect_each(heap_cells, (3L * pes * (ROUNDS / 30) + ROUNDS) * pes);
}

static void* put_twos(void* ctx) {
    for (int i = 0; i < CELLS; ++i) shmem_ctx_long_p(ctx, &heap_cells[i], 2, (me + pes / 2) % pes);
    shmem_ctx_fence(ctx);
    return NULL;
}

// A fence orders the puts of different threads, whichever comes last.
static void threads_in_turn(void) {
    shmem_ctx_t ctx;
    EXPECT(shmem_ctx_create(0, &ctx) == 0);
    for (int turns = 1; turns <= 8; ++turns) {
        shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, NULL, 0);
        for (int turn = 1; turn <= turns; ++turn) {
            for (int i = 0; i < CELLS && turn % 2 == 1; ++i)
                shmem_ctx_long_p(ctx, &heap_cells[i], 1, (me + pes / 2) % pes);
            shmem_ctx_fence(ctx);
            if (turn % 2 == 1) continue;
            pthread_t other;
            pthread_create(&other, NULL, put_twos, ctx);
            pthread_join(other, NULL);
        }
        shmem_ctx_session_stop(ctx);
        shmem_ctx_quiet(ctx);
        expect_each(heap_cells, 2 - turns % 2);
    }
    shmem_ctx_destroy(ctx);
}

static void ignore(const shmemx_am_message_t* message) { (void)message; }
static void note(const shmemx_am_message_t* message) { heap_cells[1] = message->pe + 1; }

static int is_over(void) { return __atomic_load_n(&heap_cells[0], __ATOMIC_ACQUIRE) != 0; }

// The last PE awaits a message from `sender`, and then tells everyone.
static void finish_once_heard(int sender) {
    if (me == pes - 1) {
        shmem_long_wait_until(&heap_cells[1], SHMEM_CMP_EQ, sender + 1);
        for (int pe = 0; pe < pes; ++pe) shmem_long_atomic_set(&heap_cells[0], 1, pe);
    }
    while (!is_over()) sched_yield();
    shmem_barrier_all();
    heap_cells[0] = heap_cells[1] = 0;
    shmem_barrier_all();
}

// PE 0's gateway stays out of the library.
static void absent_gateway(void) {
    const int handler = shmemx_am_register(note);
    if (me == 0) shmemx_am_request(handler, NULL, 0, NULL, 0, pes - 1);
    finish_once_heard(0);
}

// The last PE's neighbour is flooded, and stays out of the library.
static void absent_neighbour(void) {
    const int filler = shmemx_am_register(ignore), handler = shmemx_am_register(note);
    for (int n = 0; n < 24000 && me == 0; ++n) shmemx_am_request(filler, NULL, 0, NULL, 0, pes - 2);
    if (me == 0) shmemx_am_request(handler, NULL, 0, NULL, 0, pes - 1);
    finish_once_heard(0);
}

static void dawdle(const shmemx_am_message_t* message) {
    for (volatile int n = 0; n < 2000 && !is_over(); n = n + 1) (void)message;
}

// The PEs before the sender flood the last one until it has been heard.
static void among_floods(void) {
    const int filler = shmemx_am_register(dawdle), handler = shmemx_am_register(note);
    const int sender = pes / 2;
    while (me < sender && !is_over()) shmemx_am_request(filler, NULL, 0, NULL, 0, pes - 1);
    if (me == sender) {
        usleep(100000);
        shmemx_am_request(handler, NULL, 0, NULL, 0, pes - 1);
    }
    finish_once_heard(sender);
}

int main(void) {
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    me = shmem_my_pe();
    pes = shmem_n_pes();
    heap_cells = shmem_calloc(CELLS, sizeof *heap_cells);
    EXPECT(pes <= MOST_PES);
    every_kind();
    fences();
    left_behind();
    team_context();
    threads();
    threads_in_turn();
    absent_gateway();
    absent_neighbour();
    among_floods();
    shmem_finalize();
    return 0;
}
