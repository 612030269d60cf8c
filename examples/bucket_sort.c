// A bucket sort: each PE owns a range of key values, receives the keys in it, and sorts those.
// Shows how to append to another PE's array: claim room with a fetch-and-add, then put.
//
//   oshrun -np 2 ./bucket_sort [KEYS]
#include "support.h"

enum { KEY_VALUES = 1 << 16 };

struct inbox {
    uint32_t* keys;  // Symmetric.
    long* claimed;   // Symmetric: how many places the senders have taken.
    long capacity;
};

// A counting sort of keys into groups, where a key's group is key / width % groups.
// Returns the index in `to` at which each group ends, for the caller to free.
static long* group_keys(uint32_t* to, const uint32_t* from, long count, uint32_t width,
                        uint32_t groups) {
    long* next = private_array(groups + 1, sizeof *next);
    for (long i = 0; i < count; i++) next[from[i] / width % groups + 1]++;
    for (uint32_t group = 1; group < groups; group++) next[group] += next[group - 1];
    for (long i = 0; i < count; i++) to[next[from[i] / width % groups]++] = from[i];
    return next;
}

static void append(const struct inbox* inbox, const uint32_t* keys, long count, int pe) {
    long place = shmem_long_atomic_fetch_add(inbox->claimed, count, pe);
    if (place + count > inbox->capacity) give_up("the keys are too uneven for the inboxes");
    shmem_uint32_put_nbi(inbox->keys + place, keys, count, pe);
}

// Sends every key to its owner. Returns how many have arrived in this PE's inbox.
static long exchange(const struct inbox* inbox, const uint32_t* keys, long count,
                     uint32_t values_per_pe) {
    int pes = shmem_n_pes();
    uint32_t* by_owner = private_array(count + 1, sizeof *by_owner);
    long* ends = group_keys(by_owner, keys, count, values_per_pe, pes);
    for (int turn = 0; turn < pes; turn++) {
        int pe = (shmem_my_pe() + turn) % pes;  // So that the PEs do not all start on PE 0.
        long begin = pe == 0 ? 0 : ends[pe - 1];
        append(inbox, by_owner + begin, ends[pe] - begin, pe);
    }
    shmem_barrier_all();  // Completes the puts. Only now may their source be freed.
    free(ends);
    free(by_owner);
    return *inbox->claimed;
}

// Depends on which keys the job holds, but not on their order or on which PE holds them.
static long fingerprint(const uint32_t* keys, long count) {
    long sum = 0;
    for (long i = 0; i < count; i++) sum += (long)(random_number(keys[i]) >> 34) + 1;
    return sum_over_pes(sum);
}

// The job's keys are in order when each PE's are in order and within its own range.
static long count_misplaced(const uint32_t* keys, long count, struct share values) {
    long errors = 0;
    for (long i = 0; i < count; i++) {
        long least = i == 0 ? values.first : keys[i - 1];
        errors += keys[i] < least || keys[i] >= values.first + values.count;
    }
    return errors;
}

int main(int argc, char** argv) {
    shmem_init();
    long total = problem_size(argc, argv, "the number of keys", 1L << 23, 1L << 32);
    struct share mine = share_of(total);
    struct share values = share_of(KEY_VALUES);

    uint32_t* keys = private_array(mine.block, sizeof *keys);
    for (long i = 0; i < mine.count; i++) keys[i] = random_number(mine.first + i) % KEY_VALUES;

    // The keys are uniform, so a PE receives close to its range's part of them.
    long expected = total * values.block / KEY_VALUES;
    struct inbox inbox = {.capacity = expected + expected / 4 + 1024};
    inbox.keys = symmetric_array(inbox.capacity, sizeof *inbox.keys);
    inbox.claimed = symmetric_array(1, sizeof *inbox.claimed);
    uint32_t* sorted = private_array(inbox.capacity, sizeof *sorted);

    double start = seconds_after_barrier();
    long received = exchange(&inbox, keys, mine.count, values.block);
    free(group_keys(sorted, inbox.keys, received, 1, values.block));
    double seconds = seconds_after_barrier() - start;

    long errors = count_misplaced(sorted, received, values);
    long before = fingerprint(keys, mine.count);
    errors += fingerprint(sorted, received) != before;
    int status = report("bucket_sort", seconds, total, "keys", errors);
    free(sorted);
    free(keys);
    shmem_free(inbox.claimed);
    shmem_free(inbox.keys);
    shmem_finalize();
    return status;
}
