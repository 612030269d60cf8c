// Collectives with GPU memory at either end. Each is compared with the same call on the heap.
#pragma once

#include <complex>

#include "support.cuh"

template <class T, class Call>
void agrees_with_the_heap(Place dest_place, Place source_place, size_t count, Call call) {
    const size_t room = 3 * count * pes;
    const Array<T> dest(dest_place, room), source(source_place, room);
    const Array<T> host_dest(in_heap, room), host_source(in_heap, room);
    std::vector<T> values(room);
    for (size_t i = 0; i < room; ++i) values[i] = static_cast<T>(int((i + 1) * (me + 2) % 11) - 3);
    source.upload(values);
    host_source.upload(values);
    shmem_barrier_all();
    call(dest.get(), source.get());
    call(host_dest.get(), host_source.get());
    shmem_barrier_all();
    EXPECT(dest.download() == host_dest.download() && source.download() == host_source.download());
    EXPECT(dest.download() != std::vector<T>(room) || source.download() != values || me == 0);
}

inline void collectives_between(Place to, Place from, size_t count) {
    shmem_team_t all = SHMEM_TEAM_WORLD;
    const auto check = [&](auto call) { agrees_with_the_heap<int>(to, from, count, call); };
    check([&](int* dest, int* source) { shmem_int_broadcast(all, dest, source, count, pes - 1); });
    check([&](int* dest, int* source) { shmem_int_fcollect(all, dest, source, count); });
    check([&](int* dest, int* source) { shmem_int_collect(all, dest, source, count * (me % 3)); });
    check([&](int* dest, int* source) { shmem_int_alltoall(all, dest, source, count); });
    check([&](int* dest, int* source) { shmem_int_alltoalls(all, dest, source, 2, 3, count); });
    check([&](int* dest, int* source) { shmem_int_sum_reduce(all, dest, source, count); });
    check([&](int* dest, int* source) { shmem_int_sum_inscan(all, dest, source, count); });
    check([&](int* dest, int* source) { shmem_int_sum_exscan(all, dest, source, count); });
}

inline void collectives() {
    collectives_between(in_gpu_space, in_gpu_space, 2);
    collectives_between(in_gpu_space, in_gpu_space, 5001);
    collectives_between(in_heap, in_gpu_space, 700);
    collectives_between(in_gpu_space, in_heap, 700);

    shmem_team_t all = SHMEM_TEAM_WORLD;
    const auto check = [](auto call) {
        agrees_with_the_heap<int>(in_gpu_space, in_gpu_space, 600, call);
    };
    check([&](int*, int* both) { shmem_int_max_reduce(all, both, both, 600); });
    check([&](int*, int* both) { shmem_int_sum_exscan(all, both, both, 600); });
    check([&](int* dest, int* source) {
        const Array<long> psync(in_gpu_space, SHMEM_SYNC_SIZE);
        shmem_broadcast32(dest, source, 9, 0, 0, 0, pes, psync);
    });
    check([&](int* dest, int* source) {
        shmemx_req_h requests[2];
        shmemx_int_sum_reduce_nb(all, dest, source, 600, &requests[0]);
        shmemx_int_fcollect_nb(all, dest + 600, source, 9, &requests[1]);
        for (shmemx_req_h& request : requests) shmemx_req_wait(&request);
    });
}

template <class T, class Reduce>
void reduces(Reduce reduce, size_t count = 2001) {
    agrees_with_the_heap<T>(in_gpu_space, in_gpu_space, count, [&](T* dest, const T* source) {
        reduce(SHMEM_TEAM_WORLD, dest, source, count);
    });
}

inline void reductions() {
    reduces<signed char>(shmem_schar_min_reduce);
    reduces<unsigned char>(shmem_uchar_or_reduce);
    reduces<short>(shmem_short_prod_reduce);
    reduces<unsigned short>(shmem_ushort_max_reduce);
    reduces<unsigned>(shmem_uint_xor_reduce);
    reduces<unsigned long>(shmem_ulong_and_reduce);
    reduces<long>(shmem_long_min_reduce);
    reduces<float>(shmem_float_prod_reduce);
    reduces<long double>(shmem_longdouble_sum_reduce, 200);
    reduces<std::complex<float>>([](auto... all) { shmem_complexf_sum_reduce(all...); });
    reduces<std::complex<double>>([](auto... all) { shmem_complexd_prod_reduce(all...); });
}
