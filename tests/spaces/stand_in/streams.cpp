// A stream is a thread, which puts its work off for a while unless somebody is waiting for it.
#include <array>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "driver.hpp"

struct CUstream_st {
    explicit CUstream_st(int its_device) : device(its_device) {
        std::thread([this] { run(); }).detach();
    }

    void add(std::function<void()> work) {
        const std::lock_guard lock(mutex_);
        queued_.push_back(std::move(work));
        ++added_;
        changed_.notify_all();
    }

    void finish() {
        std::unique_lock lock(mutex_);
        const std::size_t end = awaited_ = added_;
        changed_.notify_all();
        changed_.wait(lock, [&] { return done_ >= end; });
    }

    const int device;
    std::atomic<bool> destroyed = false;

private:
    [[noreturn]] void run() {
        for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
            changed_.wait(lock, [&] { return done_ < added_; });
            changed_.wait_for(lock, std::chrono::milliseconds(2), [&] { return done_ < awaited_; });
            const std::function<void()> work = std::move(queued_.front());
            queued_.pop_front();
            lock.unlock();
            {
                const stand_in::AsGpu as_gpu;
                work();
            }
            lock.lock();
            ++done_;
        }
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::function<void()>> queued_;
    std::size_t added_ = 0;
    std::size_t awaited_ = 0;
    std::size_t done_ = 0;
};

namespace stand_in {
namespace {

std::mutex streams_mutex;
auto& streams = *new std::list<CUstream_st>;
std::array<CUstream, device_count> default_streams;

CUstream_st& stream_of(CUstream stream) {
    const std::lock_guard lock(streams_mutex);
    CUstream& by_default = default_streams.at(current_device());
    if (stream == nullptr && by_default == nullptr)
        by_default = &streams.emplace_back(current_device());
    require(stream == nullptr || !stream->destroyed, "a stream is not used once destroyed");
    return stream != nullptr ? *stream : *by_default;
}

}  // namespace

void finish_all_streams() {
    std::unique_lock lock(streams_mutex);
    for (CUstream_st& stream : streams) {
        if (stream.device != current_device()) continue;
        lock.unlock();
        stream.finish();
        lock.lock();
    }
}

CUresult launch(dim3 grid, dim3 block, CUstream stream, std::function<void()> kernel) {
    const unsigned threads = block.x * block.y * block.z;
    require(threads > 0 && threads <= 1024 && grid.x * grid.y * grid.z > 0,
            "a grid has blocks of 1 to 1024 threads");
    require(stream_of(stream).device == current_device(), "a kernel's stream is its context's");
    stream_of(stream).add([=, kernel = std::move(kernel)] { run_grid(grid, block, kernel); });
    return CUDA_SUCCESS;
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
    current_device();
    *least = 0;
    *greatest = -1;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
    require(flags == CU_STREAM_NON_BLOCKING, "the stand-in has only non-blocking streams");
    const std::lock_guard lock(streams_mutex);
    *stream = &streams.emplace_back(current_device());
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    stream_of(stream).destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    stream_of(stream).finish();
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dest, CUdeviceptr source, std::size_t size, CUstream stream) {
    require_whole(dest, size);
    require_whole(source, size);
    require(dest + size <= source || source + size <= dest, "a copy's ends do not overlap");
    stream_of(stream).add([=] {
        auto* to = reinterpret_cast<std::uint64_t*>(dest);
        const auto* from = reinterpret_cast<const std::uint64_t*>(source);
        // memcpy may write a word twice, which would undo an atomic that came between.
        if (size == 8 && (dest | source) % 8 == 0)
            return __atomic_store_n(to, *from, __ATOMIC_RELEASE);
        if (size == 4 && (dest | source) % 4 == 0) {
            return __atomic_store_n(reinterpret_cast<std::uint32_t*>(dest),
                                    *reinterpret_cast<const std::uint32_t*>(source),
                                    __ATOMIC_RELEASE);
        }
        std::memcpy(to, from, size);
    });
    if (!is_global(reinterpret_cast<void*>(dest)) || !is_global(reinterpret_cast<void*>(source)))
        stream_of(stream).finish();  // As it may for pageable memory.
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dest, unsigned char value, std::size_t size, CUstream stream) {
    require_whole(dest, size);
    stream_of(stream).add([=] { std::memset(reinterpret_cast<void*>(dest), value, size); });
    return CUDA_SUCCESS;
}
