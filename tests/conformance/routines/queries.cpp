// Constants, and what the library says about itself, its PEs and their memory.
#include <array>
#include <cstring>
#include <set>

#include "../harness/harness.hpp"

using namespace conformance;

#if SHMEM_MAJOR_VERSION * 100 + SHMEM_MINOR_VERSION < 106
#error "This suite needs OpenSHMEM 1.6"
#endif

CASE(query, version_and_name) {
    int major = 0;
    int minor = 0;
    shmem_info_get_version(&major, &minor);
    CHECK_EQUAL(major, SHMEM_MAJOR_VERSION);
    CHECK_EQUAL(minor, SHMEM_MINOR_VERSION);

    std::string name(SHMEM_MAX_NAME_LEN + 1, '?');
    shmem_info_get_name(name.data());
    CHECK(std::strcmp(name.c_str(), SHMEM_VENDOR_STRING) == 0);
    CHECK_EQUAL(name.back(), '?');
}

CASE(query, constants) {
    static_assert(SHMEM_THREAD_SINGLE < SHMEM_THREAD_FUNNELED &&
                  SHMEM_THREAD_FUNNELED < SHMEM_THREAD_SERIALIZED &&
                  SHMEM_THREAD_SERIALIZED < SHMEM_THREAD_MULTIPLE);
    static_assert(SHMEM_SIGNAL_SET != SHMEM_SIGNAL_ADD);
    const std::set<int> comparisons{SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_LT,
                                    SHMEM_CMP_LE, SHMEM_CMP_GT, SHMEM_CMP_GE};
    CHECK_EQUAL(comparisons.size(), 6);
    CHECK_EQUAL(SHMEM_CTX_SERIALIZED & SHMEM_CTX_PRIVATE, 0);
    CHECK_EQUAL((SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE) & SHMEM_CTX_NOSTORE, 0);
    CHECK_EQUAL(SHMEM_MALLOC_ATOMICS_REMOTE & SHMEM_MALLOC_SIGNAL_REMOTE, 0);
    for (const long size : std::array<long, 6>{
             SHMEM_BARRIER_SYNC_SIZE, SHMEM_BCAST_SYNC_SIZE, SHMEM_REDUCE_SYNC_SIZE,
             SHMEM_COLLECT_SYNC_SIZE, SHMEM_ALLTOALL_SYNC_SIZE, SHMEM_ALLTOALLS_SYNC_SIZE}) {
        CHECK(0 < size && size <= SHMEM_SYNC_SIZE);
    }
    CHECK(SHMEM_TEAM_WORLD != SHMEM_TEAM_INVALID);
    CHECK(SHMEM_TEAM_SHARED != SHMEM_TEAM_INVALID);
    CHECK(SHMEM_CTX_DEFAULT != SHMEM_CTX_INVALID);
}

CASE(query, deprecated_constants) {
#define CHECK_OLD_NAME(name) CHECK_EQUAL(_SHMEM_##name, SHMEM_##name)
    CHECK_OLD_NAME(SYNC_VALUE);
    CHECK_OLD_NAME(BCAST_SYNC_SIZE);
    CHECK_OLD_NAME(REDUCE_SYNC_SIZE);
    CHECK_OLD_NAME(BARRIER_SYNC_SIZE);
    CHECK_OLD_NAME(COLLECT_SYNC_SIZE);
    CHECK_OLD_NAME(REDUCE_MIN_WRKDATA_SIZE);
    CHECK_OLD_NAME(MAJOR_VERSION);
    CHECK_OLD_NAME(MINOR_VERSION);
    CHECK_OLD_NAME(MAX_NAME_LEN);
    CHECK_OLD_NAME(CMP_EQ);
    CHECK_OLD_NAME(CMP_NE);
    CHECK_OLD_NAME(CMP_LT);
    CHECK_OLD_NAME(CMP_LE);
    CHECK_OLD_NAME(CMP_GT);
    CHECK_OLD_NAME(CMP_GE);
    CHECK(std::string(_SHMEM_VENDOR_STRING) == SHMEM_VENDOR_STRING);
}

CASE(query, pe_numbers) {
    CHECK_EQUAL(_my_pe(), me);
    CHECK_EQUAL(_num_pes(), npes);
    CHECK(same_on_every_pe(npes));
    const Symmetric<int> claims(npes);
    shmem_int_atomic_inc(&claims[me], 0);
    shmem_barrier_all();
    for (int pe = 0; pe < npes; ++pe) {
        CHECK_EQUAL(claims[pe], me == 0 ? 1 : 0);
        CHECK_EQUAL(shmem_pe_accessible(pe), 1);
    }
    CHECK_EQUAL(shmem_pe_accessible(-1), 0);
    CHECK_EQUAL(shmem_pe_accessible(npes), 0);
}

CASE(query, accessible_addresses) {
    static int zeroed;
    static int initialized = 1;
    const Symmetric<int> heap(100);
    const int on_stack = 0;
    const std::vector<int> private_heap(100);
    for (int pe = 0; pe < npes; ++pe) {
        CHECK_EQUAL(shmem_addr_accessible(&zeroed, pe), 1);
        CHECK_EQUAL(shmem_addr_accessible(&initialized, pe), 1);
        CHECK_EQUAL(shmem_addr_accessible(&heap[99], pe), 1);
        if (pe == me) continue;
        CHECK_EQUAL(shmem_addr_accessible(&on_stack, pe), 0);
        CHECK_EQUAL(shmem_addr_accessible(private_heap.data(), pe), 0);
        CHECK_EQUAL(shmem_addr_accessible(nullptr, pe), 0);
    }
}

CASE(query, pointers_reach_the_right_pe) {
    static std::array<long, 2> in_static;
    const Symmetric<long> in_heap(2);
    for (long* pair : {in_static.data(), &in_heap[0]}) {
        pair[0] = 100 + me;
        shmem_sync_all();
        for (int pe = 0; pe < npes; ++pe) {
            const auto* theirs = static_cast<long*>(shmem_ptr(pair, pe));
            CHECK(theirs == shmem_team_ptr(SHMEM_TEAM_WORLD, pair, pe));
            if (theirs != nullptr) CHECK_EQUAL(*theirs, 100 + pe);
        }
        auto* next = static_cast<long*>(shmem_ptr(&pair[1], next_pe()));
        if (next != nullptr) *next = 200 + me;
        // A sync completes stores, though not puts.
        shmem_sync_all();
        CHECK_EQUAL(shmem_long_g(&pair[1], next_pe()), next != nullptr ? 200 + me : 0);
    }
    CHECK(shmem_ptr(in_heap, me) != nullptr);
    CHECK(shmem_team_ptr(SHMEM_TEAM_INVALID, in_heap, 0) == nullptr);
}

CASE(query, pcontrol_leaves_communication_alone) {
    const Symmetric<int> levels(4);
    for (const int level : {0, 2, 3, 1}) {
        shmem_pcontrol(level, "more", 1.0);
        shmem_int_p(&levels[level], level + 1, next_pe());
    }
    shmem_barrier_all();
    for (int level = 0; level < 4; ++level) CHECK_EQUAL(levels[level], level + 1);
}
