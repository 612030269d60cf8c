/* The constants and types of OpenSHMEM 1.6. Include <shmem.h> rather than this file. */
#ifndef ISOMER_TYPES_H
#define ISOMER_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 6
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "Isomer"

#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

#define SHMEM_MALLOC_ATOMICS_REMOTE 1L
#define SHMEM_MALLOC_SIGNAL_REMOTE 2L

#define SHMEM_CMP_EQ 1
#define SHMEM_CMP_NE 2
#define SHMEM_CMP_GT 3
#define SHMEM_CMP_GE 4
#define SHMEM_CMP_LT 5
#define SHMEM_CMP_LE 6

#define SHMEM_SIGNAL_SET 0
#define SHMEM_SIGNAL_ADD 1

#if defined(__cplusplus) && __cplusplus >= 201103L
#define ISOMER_HANDLE(type, value) (reinterpret_cast<type>(value))
#define ISOMER_NO_HANDLE(type) (static_cast<type>(nullptr))
#else
#define ISOMER_HANDLE(type, value) ((type)(value))
#define ISOMER_NO_HANDLE(type) ((type)0)
#endif

/* Teams */

typedef struct isomer_team* shmem_team_t;

#define SHMEM_TEAM_INVALID ISOMER_NO_HANDLE(shmem_team_t)
#define SHMEM_TEAM_WORLD ISOMER_HANDLE(shmem_team_t, 1)
#define SHMEM_TEAM_SHARED ISOMER_HANDLE(shmem_team_t, 2)

typedef struct {
    int num_contexts;
} shmem_team_config_t;

#define SHMEM_TEAM_NUM_CONTEXTS 1L

/* Contexts */

typedef struct isomer_ctx* shmem_ctx_t;

#define SHMEM_CTX_INVALID ISOMER_NO_HANDLE(shmem_ctx_t)
#define SHMEM_CTX_DEFAULT (&isomer_mappings.world)

#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L

typedef struct {
    size_t total_ops;
} shmem_ctx_session_config_t;

#define SHMEM_CTX_SESSION_BATCH 1L
#define SHMEM_CTX_SESSION_TOTAL_OPS 1L

/* Active-set collectives (deprecated) */

#define SHMEM_SYNC_VALUE 0L
#define SHMEM_SYNC_SIZE 8
#define SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALL_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE 1

/* Older spellings (deprecated) */

#define _SHMEM_MAJOR_VERSION SHMEM_MAJOR_VERSION
#define _SHMEM_MINOR_VERSION SHMEM_MINOR_VERSION
#define _SHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define _SHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define _SHMEM_CMP_EQ SHMEM_CMP_EQ
#define _SHMEM_CMP_NE SHMEM_CMP_NE
#define _SHMEM_CMP_GT SHMEM_CMP_GT
#define _SHMEM_CMP_GE SHMEM_CMP_GE
#define _SHMEM_CMP_LT SHMEM_CMP_LT
#define _SHMEM_CMP_LE SHMEM_CMP_LE
#define _SHMEM_SYNC_VALUE SHMEM_SYNC_VALUE
#define _SHMEM_BARRIER_SYNC_SIZE SHMEM_BARRIER_SYNC_SIZE
#define _SHMEM_BCAST_SYNC_SIZE SHMEM_BCAST_SYNC_SIZE
#define _SHMEM_COLLECT_SYNC_SIZE SHMEM_COLLECT_SYNC_SIZE
#define _SHMEM_REDUCE_SYNC_SIZE SHMEM_REDUCE_SYNC_SIZE
#define _SHMEM_REDUCE_MIN_WRKDATA_SIZE SHMEM_REDUCE_MIN_WRKDATA_SIZE

/* Nothing below is for programs to use. */

/* Spelt without <complex.h>, which would take the name I from the program. */
__extension__ typedef float _Complex isomer_float_complex;
__extension__ typedef double _Complex isomer_double_complex;

/* C89 and C++98 lack long long and variadic macros, which compilers allow in a system header. */
#if !(defined(__STDC_VERSION__) && __STDC_VERSION__ >= 199901L) && \
    !(defined(__cplusplus) && __cplusplus >= 201103L)
#define ISOMER_OLD_DIALECT
#endif

#ifdef ISOMER_WARN_DEPRECATED
#define ISOMER_DEPRECATED __attribute__((__deprecated__))
#else
#define ISOMER_DEPRECATED
#endif

/* What inlined code reads. A zero in it sends calls to the library, which is how tools take over.
 */

/* The start of every context. Its PE n is world PE start + n * stride. */
struct isomer_ctx {
    int start;
    int stride;
    unsigned size;
};

struct isomer_segment {
    uintptr_t start;
    size_t length;      /* Every offset below it has ISOMER_LARGEST_SCALAR valid bytes. */
    char* const* bases; /* For each world PE, where its segment is mapped here, or null. */
};

#define ISOMER_LARGEST_SCALAR 16

struct isomer_view {
    struct isomer_ctx world;
    struct isomer_segment heap;
    struct isomer_segment statics;
};

/* Small operations for PEs on other hosts gather in lanes (spml/net/lanes.hpp). */
struct isomer_entry {
    uint64_t place;    /* The PE, and below that a 32-bit offset from the lane's start. */
    uint64_t words[2]; /* A put's bytes; or an operand, and then where the answer goes. */
};

struct isomer_lane {
    unsigned sort; /* Of the operations that it takes. Zero if it is closed. */
    uintptr_t start;
    size_t length; /* Every offset below it has room for one. */
    struct isomer_entry* next;
    struct isomer_entry* end;
};

struct isomer_lanes {
    const void* writer; /* The one thread that may append. Null until there are lanes. */
    struct isomer_lane* const* by_pe;
};

/* The start of every context but the default one. */
struct isomer_created_ctx {
    struct isomer_ctx pes;
    const struct isomer_lanes* lanes;
};

/* Where this PE writes its next active message to one other. Positions count the bytes ever
 * written. */
struct isomer_cursor {
    uintptr_t origin; /* Plus a position, its address. */
    uint64_t written;
    uint64_t limit;      /* Zero if it is closed. */
    uint64_t* published; /* Where the reader looks for `written`. */
};

struct isomer_outbox {
    struct isomer_cursor* cursors; /* By PE. */
    unsigned handlers;
    unsigned generation; /* What a frame is marked with. */
};

/* One cache line, so that no variable of the program shares it. */
struct isomer_shortcuts {
    int own_pe_plus_one;
    int world_size;
    int all_accessible; /* Every PE has every segment. */
    int cpu_atomics;    /* An atomic on mapped memory is an instruction. */
    int cpu_ordering;   /* So are a fence and a quiet. */
    int free_polling;   /* A program that polls needs no progress made, and no PE needs its CPU. */
    int cpu_buffers;    /* No local buffer is in GPU memory. */
    const struct isomer_outbox* outbox; /* Null if threads may share it. */
    const struct isomer_lanes* lanes;   /* The default context's. If null, no other's are used. */
    int reserved[4];
};

#ifdef __cplusplus
extern "C" {
#endif
/* Where memory is mapped, and what else needs no call. A new layout takes a new symbol, so that the
 * loader refuses a program that expects the old one. */
extern __attribute__((__visibility__("default"))) struct isomer_view isomer_mappings __asm__(
    "isomer_inline_v1");
extern __attribute__((__visibility__("default"))) struct isomer_shortcuts isomer_facts __asm__(
    "isomer_inline_v2");
#ifdef __cplusplus
}
#endif

#endif
