// The standard routines, called by the host on GPU memory.
#pragma once

#include "support.cuh"

// Sizes of a word, a packet, more than a packet, and more than the two pinned buffers.
inline void transfer_between(Place symmetric, Place local) {
    for (const size_t count : {1, 300, 20000, 600001}) {
        const Array<int> remote(symmetric, count), buffer(local, count);
        const Array<uint64_t> signal(symmetric, 1);
        buffer.upload(counting(me, count));
        shmem_int_put_nbi(remote, buffer, count, next);
        shmem_barrier_all();
        EXPECT(remote.download() == counting(previous, count));
        shmem_int_get(buffer, remote, count, previous);
        EXPECT(buffer.download() == counting((previous + pes - 1) % pes, count));

        buffer.upload(counting(me + 50, count));
        shmem_barrier_all();
        shmem_int_put_signal(remote, buffer, count, signal, 5, SHMEM_SIGNAL_ADD, next);
        EXPECT(shmem_signal_wait_until(signal, SHMEM_CMP_GT, 0) == 5);
        EXPECT(shmem_signal_fetch(signal) == 5 &&
               remote.download() == counting(previous + 50, count));
    }
}

inline void stride_between(Place symmetric, Place local, size_t block, size_t blocks) {
    const size_t count = 3 * block * blocks;
    const auto step = static_cast<ptrdiff_t>(block);
    const Array<short> remote(symmetric, count), buffer(local, count);
    buffer.upload(counting<short>(me, count));
    shmem_short_ibput(remote + count - block, buffer, -3 * step, 2 * step, block, blocks, next);
    shmem_barrier_all();
    const std::vector<short> sent = counting<short>(previous, count);
    std::vector<short> arrived(count), fetched = counting<short>(me, count);
    for (size_t i = 0; i < block * blocks; ++i) {
        arrived[count - block - i / block * 3 * block + i % block] = sent[i + i / block * block];
        fetched[i] = fetched[i + i / block * block];
    }
    EXPECT(remote.download() == arrived);
    shmem_short_ibget(buffer, remote + count - block, step, -3 * step, block, blocks, next);
    EXPECT(buffer.download() == fetched);
}

inline void transfers() {
    const std::pair<Place, Place> pairs[] = {{in_gpu_space, in_gpu_space},
                                             {in_gpu_space, from_cuda_malloc},
                                             {in_gpu_space, from_malloc},
                                             {in_heap, from_cuda_malloc}};
    for (const auto& places : pairs) {
        transfer_between(places.first, places.second);
        stride_between(places.first, places.second, 1, 100);
    }
    stride_between(in_gpu_space, from_malloc, 1000, 600);
    stride_between(in_heap, from_cuda_malloc, 600000, 2);
}

// Constant sizes, which the compiler would otherwise copy itself. This needs no space.
inline void small_transfers_with_the_heap() {
    const Array<long> remote(in_heap, 2), buffer(from_cuda_malloc, 2);
    buffer.upload(counting<long>(me, 2));
    shmem_long_put(remote, buffer, 2, next);
    shmem_barrier_all();
    shmem_long_get(buffer, remote + 1, 1, me);
    shmem_long_atomic_fetch_add_nbi(buffer + 1, remote, 1, me);
    shmem_quiet();
    EXPECT(buffer.download() == (std::vector<long>{2 + 7 * previous, 1 + 7 * previous}));
}

// Copies between GPU buffers go on after the call, so whatever follows a fence must wait for them.
inline void unfinished_copies() {
    const size_t count = 4 * MEBIBYTE;
    const Array<int> remote(in_gpu_space, count), buffer(from_cuda_malloc, count);
    const Array<int> flag(in_heap, 1);
    buffer.upload(counting(me, count));
    shmem_int_put_nbi(remote, buffer, count, next);
    shmem_fence();
    shmem_int_atomic_set(flag, 1, next);
    shmem_int_wait_until(flag, SHMEM_CMP_EQ, 1);
    int last = 0;
    copy_any(&last, remote + count - 1, sizeof last);
    EXPECT(last == static_cast<int>(count) + 7 * previous);

    shmem_ctx_t context;
    EXPECT(shmem_ctx_create(0, &context) == 0);
    shmem_barrier_all();
    shmem_ctx_int_get_nbi(context, buffer, remote, count, me);
    shmem_ctx_quiet(context);
    copy_any(&last, buffer + count - 1, sizeof last);
    EXPECT(last == static_cast<int>(count) + 7 * previous);
    shmem_ctx_destroy(context);
}

inline void atomics() {
    const Array<long> sum(in_gpu_space, 1);
    const Array<unsigned> words(in_gpu_space, 2);
    const Array<double> real(in_gpu_space, 1);
    for (int i = 0; i < 5; ++i) shmem_long_atomic_add(sum, 1L << 40, 0);
    shmemx_double_atomic_add(real, 0.5, 0);
    shmem_uint_p(words + 1, 9, next);
    shmem_uint_atomic_set(words, 6, next);
    shmem_fence();
    EXPECT(shmem_uint_atomic_fetch_or(words, 3, next) == 6);
    EXPECT(shmem_uint_atomic_fetch_and(words, 13, next) == 7);
    EXPECT(shmem_uint_atomic_fetch_xor(words, 6, next) == 5);
    EXPECT(shmem_uint_atomic_compare_swap(words, 4, 1, next) == 3);
    EXPECT(shmem_uint_atomic_compare_swap(words, 3, 8, next) == 3);
    EXPECT(shmem_uint_atomic_swap(words, 2, next) == 8);
    EXPECT(shmem_uint_atomic_fetch(words, next) == 2 && shmem_uint_g(words + 1, next) == 9);
    shmem_barrier_all();
    EXPECT(shmem_long_g(sum, 0) == pes * (5L << 40) && shmem_double_g(real, 0) == pes * 0.5);
}

inline void waits() {
    const Array<int> flags(in_gpu_space, pes), status(from_cuda_malloc, pes);
    const Array<size_t> indices(from_cuda_malloc, pes);
    EXPECT(!shmem_int_test(flags, SHMEM_CMP_NE, 0));
    EXPECT(shmem_int_test_any(flags, pes, status, SHMEM_CMP_NE, 0) == SIZE_MAX);
    shmem_barrier_all();
    for (int pe = 0; pe < pes; ++pe) shmem_int_atomic_set(flags + me, me + 1, pe);
    shmem_int_wait_until(flags + previous, SHMEM_CMP_EQ, previous + 1);
    std::vector<int> values = counting(0, pes);
    shmem_int_wait_until_all_vector(flags, pes, nullptr, SHMEM_CMP_EQ, values.data());
    status.upload({1});
    EXPECT(shmem_int_wait_until_some(flags, pes, indices, status, SHMEM_CMP_GT, 0) + 1 ==
           (size_t)pes);
    EXPECT(pes == 1 || indices.download()[0] == 1);
}

inline void locks() {
    const Array<long> lock(in_gpu_space, 1), count(in_gpu_space, 1);
    for (int i = 0; i < 4; ++i) {
        if (shmem_test_lock(lock) != 0) shmem_set_lock(lock);
        shmem_long_p(count, shmem_long_g(count, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    EXPECT(shmem_long_g(count, 0) == 4L * pes);
}

// A transfer spans the steps in which it grew.
inline void growth() {
    const size_t count = 3 * MEBIBYTE / sizeof(int);
    shmem_team_t team;
    EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, (pes + 2) / 2, nullptr, 0,
                                    &team) == 0);
    shmemx_space_t own;
    if (shmemx_space_create(team, SHMEMX_MEMORY_CUDA, &own) != 0)
        return EXPECT(team == SHMEM_TEAM_INVALID);
    for (int i = 0; i < 3; ++i) {
        int* block = (int*)shmemx_space_align(own, 4096, count * sizeof(int));
        EXPECT(block && (uintptr_t)block % 4096 == 0);
        std::vector<int> values = counting(i, count);
        if (me == pes - 1) copy_any(block, values.data(), count * sizeof(int));
        shmem_team_sync(team);
        values.assign(count, 0);
        shmem_int_get(values.data(), block, count, pes - 1);
        EXPECT(values == counting(i, count));
    }
    EXPECT(shmemx_space_malloc(own, (size_t)1 << 44) == nullptr);
    shmemx_space_destroy(own);
    shmem_team_destroy(team);
}
