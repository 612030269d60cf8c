// Times what the yardstick leaves out. Needs OpenSHMEM 1.5 and at least two PEs.
//
//   oshrun -np 2 ./features teams       team collectives against active-set ones
//   oshrun -np 2 ./features contexts    a created and a team context against the default one
//   oshrun -np 2 ./features allocation  a free and a malloc among 1,000 to 1,000,000 live blocks
//   oshrun -np 2 ./features waiting     the CPU share of a PE that waits for 3 s
//   oshrun -np 2 --bind-to none ./features threads   two threads' put rate against one's
//
// A run measures one group, so that only the threads group pays for SHMEM_THREAD_MULTIPLE.
#include <pthread.h>
#include <strings.h>
#include <unistd.h>

#include "timing.h"

enum { WORDS = 1 << 16, WAIT_SECONDS = 3, THREADS = 2, CELLS_PER_THREAD = 512 };

static int me, pes, peer;
static long *source, *dest;

// Defines an operation that repeats a statement, which may use the iteration number i.
#define REPEAT(name, statement)                     \
    static void name(long count) {                  \
        for (long i = 0; i < count; i++) statement; \
    }

static void print_heading(const char* title, const char* const* columns, int count) {
    if (me != 0) return;
    printf("%-20s", title);
    for (int i = 0; i < count; i++)
        printf("%14s%s", columns[i], i > 0 && i < count - 1 ? "        " : "");
    printf("\n");
}

// Each figure after the first is followed by its ratio to the first.
static void print_row(const char* name, const double* figures, int count) {
    if (me != 0) return;
    printf("%-20s%14.1f", name, figures[0]);
    for (int i = 1; i < count; i++) printf("%14.1f %6.2fx", figures[i], figures[i] / figures[0]);
    printf("\n");
    fflush(stdout);
}

// Also checks the word that the operation must leave in dest[0] on the PE named as checker.
static double checked_nanoseconds(operation* run, int checker, long expected) {
    dest[0] = 0;
    double nanoseconds = nanoseconds_each(run);
    if (me == checker && dest[0] != expected) give_up("an operation gave wrong data");
    return nanoseconds;
}

// Open MPI 5 declares the team routines, but they only return an error.
static bool has_teams(void) { return shmem_team_n_pes(SHMEM_TEAM_WORLD) == pes; }

// Teams. Both forms of a collective are followed by the barrier that frees its arrays for reuse.

static int words;
static long *sync_array, *work;

#define COLLECTIVE(name, call) REPEAT(name, (call, shmem_barrier_all()))
REPEAT(set_sync, shmem_sync(0, 0, pes, sync_array))
REPEAT(team_sync, shmem_team_sync(SHMEM_TEAM_WORLD))
COLLECTIVE(set_broadcast, shmem_broadcast64(dest, source, words, 0, 0, 0, pes, sync_array))
COLLECTIVE(team_broadcast, shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, words, 0))
COLLECTIVE(set_fcollect, shmem_fcollect64(dest, source, words, 0, 0, pes, sync_array))
COLLECTIVE(team_fcollect, shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, words))
COLLECTIVE(set_alltoall, shmem_alltoall64(dest, source, words, 0, 0, pes, sync_array))
COLLECTIVE(team_alltoall, shmem_long_alltoall(SHMEM_TEAM_WORLD, dest, source, words))
COLLECTIVE(set_sum, shmem_long_sum_to_all(dest, source, words, 0, 0, pes, work, sync_array))
COLLECTIVE(team_sum, shmem_long_sum_reduce(SHMEM_TEAM_WORLD, dest, source, words))

static void compare_collective(const char* name, operation* on_set, operation* on_team,
                               long expected) {
    double figures[2];
    figures[0] = checked_nanoseconds(on_set, peer, expected);
    figures[1] = checked_nanoseconds(on_team, peer, expected);
    char label[40];
    snprintf(label, sizeof label, "%s %zu B", name, words * sizeof(long));
    print_row(words ? label : name, figures, 2);
}

static void teams(void) {
    if (!has_teams()) refuse("the library does not implement teams");
    sync_array = new_sync_array();
    work = symmetric_array(WORDS + SHMEM_REDUCE_MIN_WRKDATA_SIZE, sizeof *work);
    print_heading("nanoseconds", (const char*[]){"active set", "team"}, 2);
    compare_collective("sync", set_sync, team_sync, 0);
    for (words = 1; words <= WORDS; words *= 256) {
        compare_collective("broadcast", set_broadcast, team_broadcast, 1);
        compare_collective("fcollect", set_fcollect, team_fcollect, 1);
        compare_collective("alltoall", set_alltoall, team_alltoall, 1);
        compare_collective("sum", set_sum, team_sum, (long)pes * (pes + 1) / 2);
    }
}

// Contexts. PE 0 alone works, and every operation leaves 1 or the peer's source word in a dest[0].

static shmem_ctx_t context;

#define BOTH_FORMS(name, on_default, on_context)                         \
    REPEAT(default_##name##s, on_default)                                \
    REPEAT(context_##name##s, on_context)                                \
    static void default_##name(long count) {                             \
        if (me == 0) default_##name##s(count), shmem_quiet();            \
    }                                                                    \
    static void context_##name(long count) {                             \
        if (me == 0) context_##name##s(count), shmem_ctx_quiet(context); \
    }
BOTH_FORMS(p, shmem_long_p(dest + i % 512, 1, peer),
           shmem_ctx_long_p(context, dest + i % 512, 1, peer))
BOTH_FORMS(g, *dest = shmem_long_g(source, peer), *dest = shmem_ctx_long_g(context, source, peer))
BOTH_FORMS(put, shmem_long_put(dest, source, 8, peer),
           shmem_ctx_long_put(context, dest, source, 8, peer))
BOTH_FORMS(or, shmem_int64_atomic_or(dest, 1, peer),
           shmem_ctx_int64_atomic_or(context, dest, 1, peer))
BOTH_FORMS(swap, shmem_long_atomic_swap(dest, 1, peer),
           shmem_ctx_long_atomic_swap(context, dest, 1, peer))

static void contexts(void) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    shmem_ctx_t created, of_team = SHMEM_CTX_DEFAULT;
    shmem_team_config_t config = {.num_contexts = 1};
    if (shmem_ctx_create(0, &created)) give_up("cannot create a context");
    bool with_team = has_teams();
    // A team with every PE in order, so that `peer` means the same PE on each context.
    if (with_team && (shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, &config,
                                               SHMEM_TEAM_NUM_CONTEXTS, &team) ||
                      shmem_team_create_ctx(team, 0, &of_team)))
        give_up("cannot create a team and a context on it");
    int forms = with_team ? 3 : 2;

    const struct {
        const char* name;
        operation *on_default, *on_context;
        int checker;
        long expected;
    } cases[] = {{"p", default_p, context_p, peer, 1},
                 {"g", default_g, context_g, 0, peer + 1},
                 {"put 64 B", default_put, context_put, peer, 1},
                 {"atomic_or", default_or, context_or, peer, 1},
                 {"atomic_swap", default_swap, context_swap, peer, 1}};
    print_heading("nanoseconds", (const char*[]){"default", "created", "team"}, forms);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        double figures[3];
        for (int form = 0; form < forms; form++) {
            context = form == 2 ? of_team : created;
            operation* run = form == 0 ? cases[c].on_default : cases[c].on_context;
            figures[form] = checked_nanoseconds(run, cases[c].checker, cases[c].expected);
        }
        print_row(cases[c].name, figures, forms);
    }
    if (with_team) {
        shmem_ctx_destroy(of_team);
        shmem_team_destroy(team);
    }
    shmem_ctx_destroy(created);
}

// Threads. Each of PE 0's threads puts to its own cells for a fixed time, long enough for the
// other PEs to fall asleep in their barrier and leave the cores free.

struct putter {
    pthread_t thread;
    long* cells;
    double puts_per_second;
};

static void* put_for_a_second(void* argument) {
    struct putter* putter = argument;
    shmem_ctx_t own;
    if (shmem_ctx_create(SHMEM_CTX_PRIVATE, &own)) give_up("cannot create a private context");
    long puts = 0;
    double start = seconds_now(), seconds;
    do {
        for (long end = puts + 64 * CELLS_PER_THREAD; puts < end; puts++)
            shmem_ctx_long_p(own, putter->cells + puts % CELLS_PER_THREAD, puts, peer);
        shmem_ctx_quiet(own);
        seconds = seconds_now() - start;
    } while (seconds < 1);
    if (shmem_ctx_long_g(own, putter->cells + CELLS_PER_THREAD - 1, peer) != puts - 1)
        give_up("a thread's last put is missing");
    shmem_ctx_destroy(own);
    putter->puts_per_second = (double)puts / seconds;
    return NULL;
}

static double million_puts_per_second(int count) {
    struct putter putters[THREADS];
    double rate = 0;
    for (int i = 0; i < count; i++) {
        putters[i].cells = dest + 2 * i * CELLS_PER_THREAD;  // Apart, so no cache line is shared.
        if (pthread_create(&putters[i].thread, NULL, put_for_a_second, &putters[i]))
            give_up("cannot start a thread");
    }
    for (int i = 0; i < count; i++) {
        pthread_join(putters[i].thread, NULL);
        rate += putters[i].puts_per_second * 1e-6;
    }
    return rate;
}

static void threads(void) {
    if (me != 0) return;
    print_heading("", (const char*[]){"one thread", "two threads"}, 2);
    double figures[2];
    figures[0] = million_puts_per_second(1);
    figures[1] = million_puts_per_second(THREADS);
    print_row("million puts/s", figures, 2);
}

// Allocation. Replacing random blocks with ones of random size keeps the heap fragmented.

static void** blocks;
static long live, draws;

static void* random_block(void) {
    void* block = shmem_malloc(16 + random_number(draws++) % 112);
    if (!block) refuse("the symmetric heap is full at %ld blocks", live);
    return block;
}

static void replace_blocks(long count) {
    for (long i = 0; i < count; i++) {
        void** block = &blocks[random_number(draws++) % live];
        shmem_free(*block);
        *block = random_block();
    }
}

static void allocation(void) {
    enum { MOST = 1000000 };
    blocks = private_array(MOST, sizeof *blocks);
    print_heading("live blocks", (const char*[]){"nanoseconds"}, 1);
    for (long wanted = 1000; wanted <= MOST; wanted *= 10) {
        for (; live < wanted; live++) blocks[live] = random_block();
        char label[24];
        snprintf(label, sizeof label, "%ld", live);
        print_row(label, (double[]){nanoseconds_each(replace_blocks)}, 1);
    }
    free(blocks);
}

// Waiting. PE 0 sleeps before it releases the others.

static void meet_in_barrier(void) { shmem_barrier_all(); }

static void meet_at_flag(void) {
    if (me != 0) shmem_long_wait_until(dest, SHMEM_CMP_EQ, 1);
    for (int pe = 1; me == 0 && pe < pes; pe++) shmem_long_atomic_set(dest, 1, pe);
}

static void print_cpu_share(const char* name, void (*meet)(void)) {
    double start = seconds_after_barrier();
    clock_t cpu_start = clock();  // Counts all of a PE's threads.
    if (me == 0) sleep(WAIT_SECONDS);
    meet();
    double share = (double)(clock() - cpu_start) / CLOCKS_PER_SEC / (seconds_now() - start);
    long millionths = max_over_pes(me == 0 ? 0 : (long)(share * 1e6));
    print_row(name, (double[]){(double)millionths * 1e-4}, 1);
}

static void waiting(void) {
    print_heading("waiting in", (const char*[]){"% of a core"}, 1);
    print_cpu_share("barrier_all", meet_in_barrier);
    print_cpu_share("wait_until", meet_at_flag);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } groups[] = {{"teams", teams},
                  {"contexts", contexts},
                  {"threads", threads},
                  {"allocation", allocation},
                  {"waiting", waiting}};
    void (*run)(void) = NULL;
    for (size_t i = 0; argc == 2 && i < sizeof groups / sizeof *groups; i++) {
        if (strcasecmp(argv[1], groups[i].name) == 0) run = groups[i].run;
    }

    int wanted = run == threads ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SINGLE, provided;
    if (shmem_init_thread(wanted, &provided)) return 1;
    me = shmem_my_pe();
    pes = shmem_n_pes();
    peer = pes - 1;
    if (!run) refuse("give one of teams, contexts, threads, allocation and waiting");
    if (pes < 2) refuse("this needs at least 2 PEs");
    if (provided < wanted) refuse("the library does not provide SHMEM_THREAD_MULTIPLE");

    source = symmetric_array((size_t)WORDS * pes, sizeof *source);
    dest = symmetric_array((size_t)WORDS * pes, sizeof *dest);
    for (long i = 0; i < (long)WORDS * pes; i++) source[i] = me + 1;
    shmem_barrier_all();
    run();
    shmem_finalize();
    return 0;
}
