// Times PE 0's operations on PE 1's GPU memory, beside the driver's own copy to it. Run it on two
// PEs.
#include <algorithm>

#include "../spaces/gpu/support.cuh"

using isomer::Gpu;

namespace {

constexpr int in_a_kernel = 100;

__global__ void put_by_blocks(Gpu gpu, char* dest, const char* source, size_t each) {
    gpu.put(dest + blockIdx.x * each, source + blockIdx.x * each, each, 1, Gpu::block);
}

__global__ void get_words(Gpu gpu, long* word) {
    long found = 0;
    for (int i = 0; i < in_a_kernel; ++i) found = gpu.g(word + (found < 0), 1);
}

__global__ void add_to_word(Gpu gpu, long* word) {
    long found = 0;
    for (int i = 0; i < in_a_kernel; ++i) found = gpu.atomic_fetch_add(word, found >= 0, 1);
}

// The median, in microseconds, up to the end of a quiet, or else of the stream's work.
template <class Work>
double time_of(Work work, void (*finish)() = finish_stream) {
    std::vector<double> times(21);
    for (double& time : times) {
        const double start = shmemx_wtime();
        work();
        finish();
        time = (shmemx_wtime() - start) * 1e6;
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

void measure(char* dest, char* source, size_t size) {
    const Gpu gpu(space);
    void* mapped = shmem_ptr(dest, 1);
    EXPECT(mapped);
    const double copy =
        time_of([&] { cudaMemcpyAsync(mapped, source, size, cudaMemcpyDefault, stream); });
    const auto show_rate = [&](const char* name, double time) {
        printf("%-20s %10.1f us, %3.0f%% of the copy's rate\n", name, time, 100 * copy / time);
    };
    show_rate("copy", copy);
    show_rate("put", time_of([&] { shmem_putmem(dest, source, size, 1); }, shmem_quiet));
    show_rate("put on a stream",
              time_of([&] { shmemx_putmem_on_stream(dest, source, size, 1, stream); }));
    const unsigned blocks = size / (size_t{64} << 10);
    show_rate("put in a kernel", time_of([&] {
                  launch(put_by_blocks, blocks, 256, gpu, dest, source, size / blocks);
              }));

    const auto show = [](const char* name, double time) {
        printf("%-20s %10.2f us\n", name, time);
    };
    long* word = (long*)dest;
    show("p", time_of([&] { shmem_long_p(word, 1, 1); }, shmem_quiet));
    show("g", time_of([&] { shmem_long_g(word, 1); }, shmem_quiet));
    show("fetch_add", time_of([&] { shmem_long_atomic_fetch_add(word, 1, 1); }, shmem_quiet));
    show("g in a kernel", time_of([&] { launch(get_words, 1, 1, gpu, word); }) / in_a_kernel);
    show("fetch_add, likewise",
         time_of([&] { launch(add_to_word, 1, 1, gpu, word); }) / in_a_kernel);
}

}  // namespace

int main() {
    shmem_init();
    int devices = 0;
    EXPECT(shmem_n_pes() == 2 && cudaGetDeviceCount(&devices) == cudaSuccess);
    EXPECT(cudaSetDevice(shmem_my_pe() % devices) == cudaSuccess);
    EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    EXPECT(shmemx_space_create(SHMEM_TEAM_WORLD, SHMEMX_MEMORY_CUDA, &space) == 0);
    {
        const size_t size = 64 * MEBIBYTE;
        const Array<char> dest(in_gpu_space, size), source(in_gpu_space, size);
        if (shmem_my_pe() == 0) measure(dest, source, size);
    }
    shmem_finalize();
}
