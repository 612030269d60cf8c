// Mistakes with memory, for two PEs. A comment in brackets names a line for the tests.
#include <shmem.h>
#include <unistd.h>

#include "../../api/programs/scenario.h"

static int me;
static long table[10];
static long local[64];
static uint64_t flags[4];

static long* ten_longs(void) {
    long* block = shmem_calloc(10, sizeof(long));  // [allocation]
    EXPECT(block);
    return block;
}

static void put_past_block(void) {
    long* block = ten_longs();
    if (me == 1) shmem_long_put(block + 4, local, 7, 0);  // [put_past_block]
}

static void one_past_whole_lines(void) {
    long* block = shmem_malloc(16 * sizeof(long));
    EXPECT(shmem_malloc(16 * sizeof(long)));
    for (int i = 0; i <= 16 && me == 1; ++i) {
        shmem_long_p(&block[i], i, 0);  // [one_past_whole_lines]
    }
}

static void get_before_block(void) {
    ten_longs();
    long* block = ten_longs();
    if (me == 1) local[0] = shmem_long_g(block - 1, 0);  // [get_before_block]
}

static void get_into_small_block(void) {
    long* block = ten_longs();
    if (me == 1) shmem_long_get(block, local, 11, 0);  // [get_into_small_block]
}

static void stride_past_block(void) {
    long* block = ten_longs();
    if (me == 1) shmem_long_iput(block, local, 2, 1, 6, 0);  // [stride_past_block]
}

static void put_past_variable(void) {
    if (me == 1) shmem_long_put(table, local, 11, 0);  // [put_past_variable]
}

static void wait_past_block(void) {
    long* block = ten_longs();
    if (me == 1) shmem_long_wait_until_all(block, 11, NULL, SHMEM_CMP_EQ, 0);  // [wait_past_block]
}

static void collect_past_block(void) {
    long* block = ten_longs();
    shmem_long_collect(SHMEM_TEAM_WORLD, block, local, 5 + me);  // [collect_past_block]
}

static void use_after_free(void) {
    long* block = ten_longs();
    shmem_long_atomic_inc(block, 0);
    shmem_free(block);  // [free]
    ten_longs();
    if (me == 1) shmem_long_atomic_inc(block, 0);  // [use_after_free]
}

static void use_after_realloc(void) {
    long* block = ten_longs();
    ten_longs();
    EXPECT(shmem_realloc(block, MEBIBYTE) != block);  // [realloc]
    if (me == 1) shmem_long_p(block, 1, 0);           // [use_after_realloc]
}

static void double_free(void) {
    long* block = ten_longs();
    shmem_free(block);               // [first_free]
    if (me == 1) shmem_free(block);  // [double_free]
}

static void free_inside(void) {
    long* block = ten_longs();
    if (me == 1) shmem_free(block + 1);  // [free_inside]
}

static void free_variable(void) {
    if (me == 1) shmem_free(table);  // [free_variable]
}

static void misaligned(void) {
    if (me == 1) shmem_long_atomic_inc((long*)((char*)table + 4), 0);  // [misaligned]
}

static void bad_pe(void) {
    if (me == 1) shmem_p(table, 1, 2);  // [bad_pe]
}

static void put_over_itself(void) {
    if (me == 1) shmem_long_put(table + 1, table, 2, me);  // [put_over_itself]
}

static void signal_in_data(void) {
    if (me != 1) return;
    shmem_putmem_signal(flags, local, 16, flags + 1, 1, SHMEM_SIGNAL_SET, 0);  // [signal_in_data]
}

static void reduce_over_itself(void) {
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, table + 1, table, 2);  // [reduce_over_itself]
}

static void alltoall_in_place(void) {
    shmem_long_alltoall(SHMEM_TEAM_WORLD, table, table, 2);  // [alltoall_in_place]
}

static void status_in_ivars(void) {
    static int words[4];
    if (me == 1) shmem_int_test_any(words, 3, words + 1, SHMEM_CMP_EQ, 0);  // [status_in_ivars]
}

__attribute__((noinline)) static void send(int pe) {
    shmem_long_put(table, local, 1, pe);  // [tail_call]
}

static void tail_call(void) {
    if (me == 1) send(me + 1);
    shmem_quiet();
}

static void after_finalize(void) {
    shmem_finalize();
    shmem_barrier_all();  // [after_finalize]
}

static void close_to_the_edges(void) {
    long* block = ten_longs();
    shmem_long_put(block + 4, local, 6, 1 - me);
    shmem_long_iput(block + 9, local, -3, 1, 4, 1 - me);
    shmem_long_put(block + 10, local, 0, 1 - me);
    shmem_long_iput(table, table + 1, 2, 2, 5, me);
    shmem_long_put(table, table, 10, me);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, table, table, 10);
    block = shmem_realloc(block, 20 * sizeof(long));
    shmem_long_p(block + 19, 1, 1 - me);
    shmem_free(block);
}

// For SHMEM_SYMMETRIC_SIZE=64K.
static void fill_the_heap(void) {
    enum { lines = 1024 };
    static char* blocks[lines];
    for (int i = 0; i < lines; ++i) EXPECT(blocks[i] = shmem_malloc(64));
    for (int i = 0; i < lines; ++i) shmem_free(blocks[i]);
    char* whole = shmem_malloc((size_t)lines * 64);
    EXPECT(whole);
    shmem_putmem(whole, local, sizeof local, 1 - me);
}

static void store_after_free(void) {
    long* block = ten_longs();
    shmem_free(block);          // [free_before_store]
    if (me == 1) block[3] = 0;  // [store_after_free]
}

// It outwaits the heap, which gives freed pages back to the system, where they lose their contents.
static void late_store_after_free(void) {
    char* blocks[2] = {shmem_malloc(3 << 20), shmem_malloc(3 << 20)};
    shmem_free(blocks[0]);
    shmem_free(blocks[1]);
    if (me == 1) blocks[1][1 << 19] = 0;
    sleep(2);
}

static void store_past_block(void) {
    long* block = ten_longs();
    if (me == 1) block[10] = 1;  // [store_past_block]
    shmem_free(block);
}

__attribute__((noinline)) static void wrapper(int pe) {
    shmem_p(table, 1L, pe);  // [wrapper]
}

static void through_a_wrapper(void) {
    if (me == 1) wrapper(2);  // [through_a_wrapper]
}

static void crash(void) {
    volatile long* volatile nowhere = NULL;
    if (me == 1) *nowhere = 1;  // [crash]
}

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {
        SCENARIO(put_past_block),
        SCENARIO(one_past_whole_lines),
        SCENARIO(get_before_block),
        SCENARIO(get_into_small_block),
        SCENARIO(stride_past_block),
        SCENARIO(put_past_variable),
        SCENARIO(wait_past_block),
        SCENARIO(collect_past_block),
        SCENARIO(use_after_free),
        SCENARIO(use_after_realloc),
        SCENARIO(double_free),
        SCENARIO(free_inside),
        SCENARIO(free_variable),
        SCENARIO(misaligned),
        SCENARIO(bad_pe),
        SCENARIO(put_over_itself),
        SCENARIO(signal_in_data),
        SCENARIO(reduce_over_itself),
        SCENARIO(alltoall_in_place),
        SCENARIO(status_in_ivars),
        SCENARIO(tail_call),
        SCENARIO(after_finalize),
        SCENARIO(close_to_the_edges),
        SCENARIO(late_store_after_free),
        SCENARIO(fill_the_heap),
        SCENARIO(store_after_free),
        SCENARIO(store_past_block),
        SCENARIO(through_a_wrapper),
        SCENARIO(crash),
    };
    EXPECT(argc == 2);
    shmem_init();
    me = shmem_my_pe();
    RUN_NAMED(argv[1], scenarios);
    shmem_finalize();
    return 0;
}
