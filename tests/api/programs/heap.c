#include <shmem.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "scenario.h"

static int next;
static size_t size;  // The second argument.

static void use_both_ends(char* block, size_t bytes) {
    EXPECT(block);
    shmem_char_p(&block[0], 'a', next);
    shmem_char_p(&block[bytes - 1], 'z', next);
    shmem_barrier_all();
    EXPECT(block[0] == 'a' && block[bytes - 1] == 'z');
}

// Unlike the resident size, this also counts shared pages that exist but are not yet mapped.
static size_t backed_bytes(char* block, size_t bytes) {
    const size_t page = (size_t)getpagesize();
    unsigned char* present = malloc(bytes / page);
    EXPECT(present && mincore(block - (uintptr_t)block % page, bytes / page * page, present) == 0);
    size_t pages = 0;
    for (size_t i = 0; i < bytes / page; ++i) pages += present[i] & 1;
    free(present);
    return pages * page;
}

static void untouched(void) {
    for (int zeroed = 0; zeroed <= 1; ++zeroed) {
        char* block = zeroed ? shmem_calloc(size, 1) : shmem_malloc(size);
        EXPECT(block && (!zeroed || shmem_char_g(&block[size - 2], next) == 0));
        use_both_ends(block, size);
        block[size - 2] = 'y';
        EXPECT(backed_bytes(block, size) < 64 * MEBIBYTE);
        shmem_free(block);
    }
    EXPECT(peak_memory() < 200 * MEBIBYTE);
}

static void filled(void) {
    char* block = shmem_malloc(size);
    EXPECT(block);
    memset(block, 1, size);
    shmem_barrier_all();
    use_both_ends(block, size);
    shmem_free(block);
}

static void wait_until_given_back(char* block, size_t bytes) {
    for (int waits = 0; backed_bytes(block, bytes) > 4 * MEBIBYTE; ++waits) {
        EXPECT(waits < 600);
        usleep(50000);
    }
}

static size_t page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_minflt;
}

static void refilled(void) {
    size_t fewest_faults = SIZE_MAX;
    for (int round = 0; round < 6; ++round) {
        const size_t before = page_faults();
        char* block = round % 2 ? shmem_calloc(size, 1) : shmem_malloc(size);
        EXPECT(block && (round % 2 == 0 || (block[0] == 0 && !memcmp(block, block + 1, size - 1))));
        memset(block, 1, size);
        shmem_free(block);
        if (page_faults() - before < fewest_faults) fewest_faults = page_faults() - before;
    }
    EXPECT(fewest_faults < 10);
}

// With no further call of the library, and around blocks that are still live.
static void freed_in_pieces(void) {
    enum { pieces = 500 };
    char* below = shmem_malloc(3 * MEBIBYTE);
    char* blocks[pieces];
    for (int i = 0; i < pieces; ++i)
        memset(blocks[i] = shmem_malloc(size / pieces), 1, size / pieces);
    char* above = shmem_malloc(100);
    for (int i = 0; i < pieces; ++i) shmem_free(blocks[i * 7 % pieces]);
    char* reused = shmem_malloc(2 * MEBIBYTE);
    memset(below, 2, 3 * MEBIBYTE);
    memset(above, 3, 100);
    memset(reused, 4, 2 * MEBIBYTE);
    EXPECT(reused == blocks[0]);
    wait_until_given_back(reused + 4 * MEBIBYTE, size - 4 * MEBIBYTE);
    EXPECT(below[3 * MEBIBYTE - 1] == 2 && above[0] == 3 && reused[2 * MEBIBYTE - 1] == 4);
}

static void given_back_at_once(void) {
    char* block = shmem_malloc(size);
    EXPECT(block);
    for (size_t at = 0; at < size; at += 16384) block[at] = 1;
    shmem_free(block);
    EXPECT(backed_bytes(block, size) <= 4 * MEBIBYTE);
}

static void many_untouched(void) {
    char* first = shmem_malloc(16 * MEBIBYTE);
    for (size_t total = 16 * MEBIBYTE; total < size; total += 16 * MEBIBYTE) {
        EXPECT(shmem_calloc(16, MEBIBYTE));
    }
    EXPECT(backed_bytes(first, size) <= 260 * MEBIBYTE);
}

// Locked pages cannot be given back, so they keep their contents.
static void zeroed_while_locked(void) {
    char* block = shmem_malloc(size);
    block[size / 2] = 1;
    EXPECT(mlock(block + size / 2, 1) == 0);
    shmem_free(block);
    EXPECT(shmem_calloc(size, 1) == block && block[size / 2] == 0);
}

// What a registration cache does, to learn that pages are being replaced.
static size_t seen_removed;
int madvise(void* start, size_t bytes, int advice) {
    if (advice == MADV_REMOVE) __atomic_add_fetch(&seen_removed, bytes, __ATOMIC_RELAXED);
    return (int)syscall(SYS_madvise, start, bytes, advice);
}

static void replacing_pages_is_seen(void) {
    char* block = shmem_calloc(size, 1);
    memset(block, 1, size);
    shmem_free(block);
    EXPECT(backed_bytes(block, size) <= 4 * MEBIBYTE);
    EXPECT(seen_removed >= size - 4 * MEBIBYTE);
}

static void refused(void) {
    char* kept = shmem_malloc(100);
    EXPECT(!shmem_malloc(size));
    EXPECT(!shmem_calloc(size, 1));
    EXPECT(!shmem_align(4096, size));
    EXPECT(!shmem_malloc_with_hints(size, 0));
    EXPECT(!shmem_realloc(kept, size));
    use_both_ends(kept, 100);
    use_both_ends(shmem_malloc(5000), 5000);
}

static void more_than_the_machine_has(void) {
    struct sysinfo machine;
    EXPECT(sysinfo(&machine) == 0);
    size = (machine.totalram + machine.totalswap) * machine.mem_unit + MEBIBYTE;
    refused();
    // Each PE's share would fit, but not all of them together.
    size = size / (size_t)shmem_n_pes() + MEBIBYTE;
    refused();
}

static void overflowing(void) {
    EXPECT(!shmem_calloc((size_t)1 << 32, ((size_t)1 << 32) + 1));
    EXPECT(!shmem_align((size_t)1 << 63, 8));
    size = SIZE_MAX - 7;
    refused();
}

// The whole of a heap of fixed size is the program's, and freed neighbours merge.
static void whole_in_pieces_then_at_once(void) {
    enum { pieces = 16 };
    void* blocks[pieces];
    for (int i = 0; i < pieces; ++i) EXPECT(blocks[i] = shmem_malloc(size / pieces));
    for (int i = 0; i < pieces; ++i) shmem_free(blocks[i * 7 % pieces]);
    filled();
}

static void flood(void) {
    enum { words = 1 << 10, rounds = 100 };
    long* array = shmem_calloc(words, sizeof(long));
    shmem_long_atomic_fetch(array, next);
    const size_t before = peak_memory();
    for (int i = 0; i < words * rounds; ++i) shmem_long_atomic_inc(&array[i % words], next);
    char* block = shmem_malloc(MEBIBYTE);
    for (int i = 0; i < 100000; ++i) shmem_putmem(block, array, 2000, next);
    shmem_barrier_all();
    for (int i = 0; i < words; ++i) EXPECT(array[i] == rounds);
    EXPECT(peak_memory() - before < 64 * MEBIBYTE);
}

static void report_and_idle(void) {
    use_both_ends(shmem_malloc(MEBIBYTE), MEBIBYTE);
    printf("%d\n", getpid());
    fflush(stdout);
    sleep(60);
}

int main(int argc, char** argv) {
    static const struct Scenario scenarios[] = {
        SCENARIO(untouched),
        SCENARIO(filled),
        SCENARIO(refused),
        SCENARIO(more_than_the_machine_has),
        SCENARIO(overflowing),
        SCENARIO(whole_in_pieces_then_at_once),
        SCENARIO(flood),
        SCENARIO(report_and_idle),
        SCENARIO(refilled),
        SCENARIO(freed_in_pieces),
        SCENARIO(given_back_at_once),
        SCENARIO(many_untouched),
        SCENARIO(zeroed_while_locked),
        SCENARIO(replacing_pages_is_seen),
    };
    if (argc > 2) size = strtoul(argv[2], NULL, 10);
    shmem_init();
    next = (shmem_my_pe() + 1) % shmem_n_pes();
    RUN_NAMED(argv[1], scenarios);
    shmem_finalize();
    return 0;
}
