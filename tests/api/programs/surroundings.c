// What a program may do to its process, before and after shmem_init.
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

static char* program;
static int me, next, previous;
long initialized = 5;
long set_before_init;
char untouched[256 * MEBIBYTE];

static void start(void) {
    shmem_init();
    me = shmem_my_pe();
    next = (me + 1) % shmem_n_pes();
    previous = (me + shmem_n_pes() - 1) % shmem_n_pes();
}

static void communicate(void) {
    static long in_static;
    long* in_heap = shmem_calloc(2 * MEBIBYTE, 1);
    EXPECT(in_heap && shmem_long_g(&initialized, next) == 5);
    shmem_long_p(&in_static, me + 1, next);
    shmem_long_atomic_add(in_heap, me + 1, next);
    shmem_barrier_all();
    EXPECT(in_static == previous + 1 && *in_heap == previous + 1);
    shmem_free(in_heap);
}

static void plain(void) {
    start();
    communicate();
    shmem_finalize();
}

static void expect_status(pid_t child, int wanted) {
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status));
    EXPECT(WEXITSTATUS(status) == wanted);
}

static void print_to_closed_streams(void) {
    for (int round = 0; round < 2; ++round) {
        for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
            if (write(stream, untouched, 8192) >= 0) exit(2);
        }
        if (round == 0) start();
    }
    communicate();
    shmem_finalize();
}

static void close_streams_then_print(void) {
    closefrom(0);
    print_to_closed_streams();
}

// The file gets the number that the library's descriptor had.
static int close_all_and_open_a_file(void) {
    closefrom(STDERR_FILENO + 1);
    const int file = memfd_create("mine", 0);
    EXPECT(file == STDERR_FILENO + 1 && write(file, "hello world", 11) == 11);
    return file;
}

static void expect_unharmed(int file) {
    struct stat status;
    char text[12] = "";
    EXPECT(fstat(file, &status) == 0 && status.st_size == 11);
    EXPECT(pread(file, text, 11, 0) == 11 && strcmp(text, "hello world") == 0);
}

static void expect_a_child_to_have_its_own_variables(int file) {
    const pid_t child = fork();
    if (child == 0) {
        EXPECT(initialized == 5 && set_before_init == 6);
        expect_unharmed(file);
        initialized = -1;
        _exit(0);
    }
    expect_status(child, 0);
    EXPECT(initialized == 5);
}

static void close_descriptors_before_init(void) {
    set_before_init = 6;
    const int file = close_all_and_open_a_file();
    expect_a_child_to_have_its_own_variables(file);
    start();
    EXPECT(shmem_long_g(&set_before_init, next) == 6);
    communicate();
    expect_a_child_to_have_its_own_variables(file);
    shmem_finalize();
    expect_unharmed(file);
}

static void* idle(void* unused) {
    while (unused == NULL) pause();
    return NULL;
}

static void close_descriptors_under_threads(void) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, idle, NULL) == 0);
    close_descriptors_before_init();
}

static void close_descriptors_after_init(void) {
    start();
    shmem_barrier_all();
    if (me == 1) close_all_and_open_a_file();
    shmem_finalize();
}

static void close_descriptors_between_inits(void) {
    plain();
    set_before_init = 6;
    const int file = close_all_and_open_a_file();
    plain();
    expect_unharmed(file);
}

static void* read_for_good(void* stream) {
    char line[8];
    return fgets(line, sizeof line, stream);
}

// Leaves text unflushed in a stream that is older than the one being read.
static void start_with_a_reader(void) {
    FILE* pending = fdopen(dup(STDOUT_FILENO), "w");
    int ends[2];
    pthread_t thread;
    EXPECT(pending && pipe(ends) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    FILE* const streams[] = {stdin, fdopen(ends[0], "r")};
    for (int i = 0; i < 2; ++i) {
        EXPECT(pthread_create(&thread, NULL, read_for_good, streams[i]) == 0);
        while (ftrylockfile(streams[i]) == 0) {
            funlockfile(streams[i]);
            usleep(1000);
        }
    }
    start();
    fputs("flushed", pending);
    shmem_barrier_all();
}

static void reader_then_return(void) { start_with_a_reader(); }

static void reader_then_exit(void) {
    start_with_a_reader();
    exit(3);
}

static void reader_then_global_exit(void) {
    start_with_a_reader();
    if (me == 0) shmem_global_exit(3);
    shmem_barrier_all();
}

static void* stream_puts(void* size) {
    for (;;) shmem_putmem_nbi(untouched, untouched + MEBIBYTE, (size_t)size, next);
    return NULL;
}

static void return_under_a_stream_of_puts(void) {
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    start();
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, stream_puts, (void*)8000) == 0);
    usleep(20000);
}

static void* finish_the_job(void* finalizes) {
    usleep(50000);
    communicate();
    if (finalizes) shmem_finalize();
    puts("finished");
    return NULL;
}

static void end_main_with_pthread_exit(void) {
    start();
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, finish_the_job, getenv("FINALIZE")) == 0);
    pthread_exit(NULL);
}

static void connect_without_descriptors(void) {
    start();
    shmem_ctx_t context;
    EXPECT(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0);
    while (me == 0 && dup(STDERR_FILENO) >= 0) continue;
    if (me == 0) shmem_ctx_long_g(context, &initialized, next);
    shmem_finalize();
}

static void init_again_alone(void) {
    plain();
    if (me == 1) plain();
}

static void put_to_a_library_variable(void) {
    start();
    if (me == 0) shmem_int_p(&localtime(&(time_t){0})->tm_sec, 1, next);
    shmem_finalize();
}

static void job_of_one(void) {
    start();
    EXPECT(shmem_n_pes() == 1);
    communicate();
    shmem_finalize();
}

static void run_another_program(void) {
    start();
    EXPECT(setenv("PROGRAM", program, 1) == 0 && system("\"$PROGRAM\" job_of_one") == 0);
    communicate();
    shmem_finalize();
    EXPECT(system("\"$PROGRAM\" job_of_one") == 0);
}

static void* freed_at_exit;
static void free_at_exit(void) { shmem_free(freed_at_exit); }

static void fork_a_child_that_cleans_up(void) {
    start();
    freed_at_exit = shmem_malloc(8);
    atexit(free_at_exit);
    if (me == 0) {
        const pid_t child = fork();
        if (child == 0) exit(shmem_my_pe() + 7);
        expect_status(child, 7);
    }
    communicate();
    shmem_finalize();
}

static void fork_a_child_that_inits(void) {
    start();
    const pid_t child = fork();
    if (child == 0) {
        job_of_one();
        exit(0);
    }
    expect_status(child, 0);
    communicate();
    shmem_finalize();
}

static void fork_a_child_that_syncs(void) {
    start();
    if (me == 0) {
        const pid_t child = fork();
        if (child == 0) shmem_barrier_all();
        expect_status(child, 1);
    }
    communicate();
    shmem_finalize();
}

// Its parent's puts have opened a lane.
static void fork_a_child_that_puts(void) {
    static long word;
    start();
    for (int round = 0; round < 5 && me == 0; ++round) {
        for (int n = 0; n < 20; ++n) shmem_long_p(&word, n, 1);
        const pid_t child = fork();
        if (child == 0) {
            shmem_long_p(&word, 0, 1);
            _exit(0);
        }
        expect_status(child, 1);
    }
    shmem_finalize();
}

static void do_nothing(int signal) { (void)signal; }

static void interrupt_every_call(void) {
    const struct sigaction without_restart = {.sa_handler = do_nothing};
    const struct itimerval often = {{0, 200}, {0, 200}};
    EXPECT(sigaction(SIGALRM, &without_restart, NULL) == 0);
    EXPECT(setitimer(ITIMER_REAL, &often, NULL) == 0);
    for (int round = 0; round < 3; ++round) plain();
}

static void change_folder_and_clear_environment(void) {
    EXPECT(chdir("/") == 0);
    if (getenv("PMIX_RANK") == NULL) clearenv();
    plain();
}

static void lock_all_memory(void) {
    start();
    communicate();
    const size_t before = peak_memory();
    EXPECT(mlockall(MCL_CURRENT) == 0);
    EXPECT(peak_memory() - before < 1024 * MEBIBYTE);
    shmem_finalize();
}

static void shares_memory(void) {
    start();
    void* block = shmem_malloc(8);
    EXPECT(shmem_team_n_pes(SHMEM_TEAM_SHARED) == shmem_n_pes());
    for (int pe = 0; pe < shmem_n_pes(); ++pe)
        EXPECT(shmem_ptr(block, pe) && shmem_ptr(&initialized, pe));
    communicate();
    shmem_finalize();
}

static void shares_memory_undumpable(void) {
    EXPECT(prctl(PR_SET_DUMPABLE, 0) == 0);
    shares_memory();
}

static void shares_nothing(void) {
    start();
    EXPECT(shmem_team_n_pes(SHMEM_TEAM_SHARED) == 1);
    communicate();
    shmem_finalize();
    plain();
}

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; ++descriptor)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static void init_many_times(void) {
    for (int round = 0; round < 10; ++round) plain();
    const int descriptors = count_descriptors();
    const size_t before = mallinfo2().uordblks;
    for (int round = 0; round < 100; ++round) plain();
    EXPECT(count_descriptors() == descriptors && mallinfo2().uordblks < before + 16384);
}

static void* sum_in_own_active_set(void* which) {
    static long sync[2][SHMEM_REDUCE_SYNC_SIZE], work[2][SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    static long sources[2], sums[2];
    const int thread = which != NULL;
    for (long round = 1; round <= 500; ++round) {
        sources[thread] = 2 * round + thread;
        shmem_long_sum_to_all(&sums[thread], &sources[thread], 1, 0, 0, shmem_n_pes(), work[thread],
                              sync[thread]);
        EXPECT(sums[thread] == sources[thread] * shmem_n_pes());
    }
    return NULL;
}

// The last PE stays with one thread.
static void raise_the_thread_level(void) {
    start();
    sum_in_own_active_set(NULL);
    const int wanted = me == 2 ? SHMEM_THREAD_SERIALIZED : SHMEM_THREAD_MULTIPLE;
    int provided = -1;
    EXPECT(shmem_init_thread(wanted, &provided) == 0 && provided == wanted);
    pthread_t thread;
    if (provided == SHMEM_THREAD_MULTIPLE) {
        EXPECT(pthread_create(&thread, NULL, sum_in_own_active_set, &provided) == 0);
    } else {
        sum_in_own_active_set(&provided);
    }
    sum_in_own_active_set(NULL);
    if (provided == SHMEM_THREAD_MULTIPLE) pthread_join(thread, NULL);
    shmem_finalize();
    shmem_finalize();
}

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {
        SCENARIO(plain),
        SCENARIO(print_to_closed_streams),
        SCENARIO(close_streams_then_print),
        SCENARIO(close_descriptors_before_init),
        SCENARIO(close_descriptors_under_threads),
        SCENARIO(close_descriptors_after_init),
        SCENARIO(close_descriptors_between_inits),
        SCENARIO(reader_then_return),
        SCENARIO(reader_then_exit),
        SCENARIO(reader_then_global_exit),
        SCENARIO(return_under_a_stream_of_puts),
        SCENARIO(connect_without_descriptors),
        SCENARIO(init_again_alone),
        SCENARIO(put_to_a_library_variable),
        SCENARIO(end_main_with_pthread_exit),
        SCENARIO(job_of_one),
        SCENARIO(run_another_program),
        SCENARIO(fork_a_child_that_cleans_up),
        SCENARIO(fork_a_child_that_inits),
        SCENARIO(fork_a_child_that_puts),
        SCENARIO(fork_a_child_that_syncs),
        SCENARIO(interrupt_every_call),
        SCENARIO(change_folder_and_clear_environment),
        SCENARIO(lock_all_memory),
        SCENARIO(shares_memory),
        SCENARIO(shares_memory_undumpable),
        SCENARIO(shares_nothing),
        SCENARIO(init_many_times),
        SCENARIO(raise_the_thread_level),
    };
    program = argv[0];
    RUN_NAMED(argv[argc - 1], scenarios);
    return 0;
}
