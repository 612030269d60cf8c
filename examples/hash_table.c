// A hash table spread over all PEs, which counts how often each key occurs and then looks keys up.
// It is written twice. With active messages the key goes to its owner, in one message that nobody
// waits for. With locks and gets the bucket comes to the key, in several round trips.
//
//   oshrun -np 2 ./hash_table [KEYS]
#include <shmemx.h>

#include "support.h"

enum { OCCURRENCES = 3, LOCKS_PER_PE = 64 };

struct bucket {
    uint64_t key;  // Zero in an empty bucket.
    uint64_t count;
};

static struct bucket* table;  // Each PE's part is probed linearly, and is never full.
static long buckets_per_pe;
static uint64_t* answers;  // The counts that this PE's look-ups found.

static uint64_t nth_key(long n) { return random_number(n) | 1; }
static int owner_of(uint64_t key) { return (int)(((key >> 40) * shmem_n_pes()) >> 24); }
static long home_of(uint64_t key) { return (long)(((key & 0xffffffff) * buckets_per_pe) >> 32); }
static long after(long index) { return index + 1 < buckets_per_pe ? index + 1 : 0; }

// With active messages. A PE's handlers run one at a time, so they need no lock.

static int insert_handler, look_up_handler, answer_handler;

static struct bucket* local_bucket(uint64_t key) {
    long index = home_of(key);
    while (table[index].key != key && table[index].key != 0) index = after(index);
    return &table[index];
}

static void on_insert(const shmemx_am_message_t* message) {
    struct bucket* bucket = local_bucket(message->args[0]);
    *bucket = (struct bucket){message->args[0], bucket->count + 1};
}

static void on_look_up(const shmemx_am_message_t* message) {
    uint64_t answer[] = {message->args[1], local_bucket(message->args[0])->count};
    shmemx_am_reply(answer_handler, answer, 2, NULL, 0);
}

static void on_answer(const shmemx_am_message_t* message) {
    answers[message->args[0]] = message->args[1];
}

static void insert_by_message(uint64_t key) {
    shmemx_am_request(insert_handler, &key, 1, NULL, 0, owner_of(key));
}

static void look_up_by_message(uint64_t key, long answer) {
    uint64_t question[] = {key, answer};
    shmemx_am_request(look_up_handler, question, 2, NULL, 0, owner_of(key));
}

// With locks and gets. A lock guards every LOCKS_PER_PE-th bucket of one PE.

static long* locks;

static void insert_with_locks(uint64_t key) {
    int owner = owner_of(key);
    bool done = false;
    for (long index = home_of(key); !done; index = after(index)) {
        long* lock = &locks[owner * LOCKS_PER_PE + index % LOCKS_PER_PE];
        struct bucket bucket;
        shmem_set_lock(lock);
        shmem_getmem(&bucket, &table[index], sizeof bucket, owner);
        done = bucket.key == key || bucket.key == 0;
        bucket = (struct bucket){key, bucket.count + 1};
        if (done) shmem_putmem(&table[index], &bucket, sizeof bucket, owner);
        shmem_clear_lock(lock);
    }
}

// Nobody inserts during the look-ups, so they take no lock.
static void look_up_with_gets(uint64_t key, long answer) {
    struct bucket bucket;
    long index = home_of(key);
    do {
        shmem_getmem(&bucket, &table[index], sizeof bucket, owner_of(key));
        index = after(index);
    } while (bucket.key != key && bucket.key != 0);
    answers[answer] = bucket.count;
}

struct method {
    const char* name;
    void (*insert)(uint64_t key);
    void (*look_up)(uint64_t key, long answer);
    void (*finish)(void);  // Collective: returns when every PE's operations are done.
};

// Key n occurs n % (OCCURRENCES + 1) times, so some are missing. Neighbouring PEs insert its
// occurrences at about the same time, and so compete for its bucket.
static uint64_t occurrences(long n) { return n % (OCCURRENCES + 1); }

static int run(struct method method, long keys) {
    int me = shmem_my_pe();
    int pes = shmem_n_pes();
    struct share mine = share_of(keys);
    memset(table, 0, buckets_per_pe * sizeof *table);
    memset(answers, 0xff, mine.block * sizeof *answers);

    double start = seconds_after_barrier();
    for (long first = 0; first < keys; first += pes) {
        for (int copy = 0; copy < OCCURRENCES; copy++) {
            long n = first + (me + copy) % pes;
            if (n < keys && (uint64_t)copy < occurrences(n)) method.insert(nth_key(n));
        }
    }
    method.finish();
    for (long i = 0; i < mine.count; i++) method.look_up(nth_key(mine.first + i), i);
    method.finish();
    double seconds = seconds_now() - start;

    long errors = 0;
    for (long i = 0; i < mine.count; i++) errors += answers[i] != occurrences(mine.first + i);
    return report(method.name, seconds, keys, "keys", errors);
}

int main(int argc, char** argv) {
    shmem_init();
    long keys = problem_size(argc, argv, "the number of keys", 1L << 18, 1L << 30);
    long keys_per_pe = share_of(keys).block;
    buckets_per_pe = 2 * keys_per_pe + 64;
    table = symmetric_array(buckets_per_pe, sizeof *table);
    locks = symmetric_array((size_t)shmem_n_pes() * LOCKS_PER_PE, sizeof *locks);
    answers = private_array(keys_per_pe, sizeof *answers);
    insert_handler = shmemx_am_register(on_insert);
    look_up_handler = shmemx_am_register(on_look_up);
    answer_handler = shmemx_am_register(on_answer);

    int status = run((struct method){"hash_table by messages", insert_by_message,
                                     look_up_by_message, shmemx_am_quiet},
                     keys);
    status |= run((struct method){"hash_table by locks", insert_with_locks, look_up_with_gets,
                                  shmem_barrier_all},
                  keys);
    free(answers);
    shmem_free(locks);
    shmem_free(table);
    shmem_finalize();
    return status;
}
