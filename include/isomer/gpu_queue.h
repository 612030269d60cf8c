/* The queue through which kernels ask the host for what a GPU cannot reach. Programs are compiled
 * with this layout, so it never changes. Include <isomer/gpu.cuh> rather than this file. */
#ifndef ISOMER_GPU_QUEUE_H
#define ISOMER_GPU_QUEUE_H

#include <isomer/space_types.h>

enum { ISOMER_GPU_SLOTS = 256, ISOMER_GPU_PAYLOAD = 64 };

enum isomer_gpu_operation {
    ISOMER_GPU_PUT,
    ISOMER_GPU_GET,
    ISOMER_GPU_FENCE,
    ISOMER_GPU_QUIET,
    /* Atomics. The payload is the operand and the comparand, and then the old value. */
    ISOMER_GPU_FETCH,
    ISOMER_GPU_SET,
    ISOMER_GPU_SWAP,
    ISOMER_GPU_COMPARE_SWAP,
    ISOMER_GPU_ADD,
    ISOMER_GPU_AND,
    ISOMER_GPU_OR,
    ISOMER_GPU_XOR,
    ISOMER_GPU_ADD_REAL
};

struct isomer_gpu_request {
    int operation;
    int pe;
    void* symmetric;
    void* local; /* Null if the data is the payload. */
    size_t size;
    int awaited;         /* Whether the kernel waits for the answer. */
    const char* routine; /* For a request of the library's: the call that queued it. */
    const void* caller;
    unsigned long long payload[ISOMER_GPU_PAYLOAD / 8];
};

/* Ticket t uses slot t % ISOMER_GPU_SLOTS. Its `turn` is t while it is free, t + 1 once it holds
 * the request, and t + 2 once it holds an awaited answer. The last to read it frees it for the next
 * lap. So a word has one writer at a time: a GPU may have no atomics on the host's memory. */
struct isomer_gpu_slot {
    unsigned long long turn;
    struct isomer_gpu_request request;
};

/* What a kernel is told of a space. */
struct isomer_gpu_view {
    int my_pe;
    int n_pes;
    char* start; /* Of the space. */
    size_t reserve;
    char* const* bases;            /* For each PE, where the GPU reaches its copy, or null. */
    unsigned long long* tickets;   /* Counts the requests that this GPU has begun. */
    struct isomer_gpu_slot* slots; /* The queue of requests, in the host's memory. */
};

#endif
