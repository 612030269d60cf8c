// GPU memory is shared files, mapped so that only the stand-in's own threads can touch them.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <memory>
#include <mutex>

#include "driver.hpp"

namespace stand_in {
namespace {

constexpr std::size_t granule = std::size_t{2} << 20;
constexpr std::size_t card_size = 256 * granule;

std::atomic<std::size_t> memory_used = 0;

struct Allocation {
    ~Allocation() {
        close(file);
        if (!imported) memory_used -= size;
    }
    int file;
    std::size_t size;
    int device;
    bool exportable;
    bool imported;
};
using Handle = std::shared_ptr<Allocation>;

struct Range {
    std::size_t size;
    Handle memory = nullptr;
    bool accessible = false;
};

// By their starts.
struct Ranges : std::map<CUdeviceptr, Range> {
    value_type* around(CUdeviceptr address) {
        const auto next = upper_bound(address);
        if (next == begin()) return nullptr;
        value_type& range = *std::prev(next);
        return address - range.first < range.second.size ? &range : nullptr;
    }
    bool overlap(CUdeviceptr start, std::size_t size) {
        return around(start) != nullptr || lower_bound(start) != lower_bound(start + size);
    }
    Range& exactly(CUdeviceptr start, std::size_t size, const char* rule) {
        require(contains(start) && at(start).size == size, rule);
        return at(start);
    }
};

struct Memory {
    std::mutex mutex;
    Ranges reserved, mapped, pinned;
    int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    int users = 0;  // Of AsGpu.

    void protect(CUdeviceptr start, const Range& range) const {
        const bool open = range.accessible && (key >= 0 || users > 0);
        pkey_mprotect(reinterpret_cast<void*>(start), range.size,
                      open ? PROT_READ | PROT_WRITE : PROT_NONE, key);
    }
    void add_users(int change) {
        if (key >= 0) return void(pkey_set(key, change > 0 ? 0 : PKEY_DISABLE_ACCESS));
        const std::lock_guard lock(mutex);
        users += change;
        for (const auto& [start, range] : mapped) protect(start, range);
    }
};
Memory& memory = *new Memory;

Handle& handle_of(CUmemGenericAllocationHandle handle) {
    return *reinterpret_cast<Handle*>(handle);
}

CUresult make_handle(CUmemGenericAllocationHandle* handle, Allocation* allocation) {
    *handle = reinterpret_cast<CUmemGenericAllocationHandle>(new Handle(allocation));
    return CUDA_SUCCESS;
}

CUmemAllocationProp on_current_device() {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, current_device()};
    return properties;
}

}  // namespace

AsGpu::AsGpu() { memory.add_users(1); }
AsGpu::~AsGpu() { memory.add_users(-1); }

bool is_global(const void* address) {
    const std::lock_guard lock(memory.mutex);
    const auto number = reinterpret_cast<CUdeviceptr>(address);
    return memory.mapped.around(number) != nullptr || memory.pinned.around(number) != nullptr;
}

void require_atomic(const void* word, std::size_t size) {
    const std::lock_guard lock(memory.mutex);
    const auto number = reinterpret_cast<CUdeviceptr>(word);
    require(number % size == 0 && memory.mapped.around(number) != nullptr,
            "an atomic is aligned, and in a GPU's memory");
}

void require_whole(CUdeviceptr start, std::size_t size) {
    const std::lock_guard lock(memory.mutex);
    if (const auto* pinned = memory.pinned.around(start))
        require(start + size <= pinned->first + pinned->second.size, "a copy stays in its buffer");
    if (memory.reserved.around(start) == nullptr) return;
    for (const CUdeviceptr end = start + size; start < end;) {
        const auto* range = memory.mapped.around(start);
        require(range != nullptr && range->second.accessible, "a copy is of accessible memory");
        start = range->first + range->second.size;
    }
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
    current_device();
    *free = card_size - memory_used;
    *total = card_size;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(std::size_t* size, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*which*/) {
    require(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            "an allocation is pinned, on a device");
    *size = granule;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* start, std::size_t size, std::size_t alignment,
                             CUdeviceptr /*hint*/, unsigned long long flags) {
    require(
        size > 0 && size % getpagesize() == 0 && (alignment & (alignment - 1)) == 0 && flags == 0,
        "a reserve is whole pages, aligned to a power of two");
    alignment = std::max(alignment, granule);
    const auto room = reinterpret_cast<CUdeviceptr>(mmap(
        nullptr, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    *start = (room + alignment - 1) / alignment * alignment;
    const std::lock_guard lock(memory.mutex);
    memory.reserved[*start] = {size};
    return CUDA_SUCCESS;
}

// The addresses are never used again, so that a stale one faults.
CUresult cuMemAddressFree(CUdeviceptr start, std::size_t size) {
    const std::lock_guard lock(memory.mutex);
    memory.reserved.exactly(start, size, "what is freed is what was reserved");
    require(!memory.mapped.overlap(start, size), "a reserve is unmapped before it is freed");
    memory.reserved.erase(start);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
    require(size > 0 && size % granule == 0 && flags == 0, "an allocation is whole granules");
    if (has_fault("no-memory") || size > card_size - memory_used) return CUDA_ERROR_OUT_OF_MEMORY;
    memory_used += size;
    const int file = memfd_create("gpu", MFD_CLOEXEC);
    const std::string garbage(4096, 'g');  // New memory need not be clear.
    require(ftruncate(file, static_cast<off_t>(size)) == 0 &&
                write(file, garbage.data(), garbage.size()) > 0,
            "the stand-in can make a file");
    return make_handle(handle, new Allocation{file, size, properties->location.id,
                                              properties->requestedHandleTypes ==
                                                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                              false});
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    delete &handle_of(handle);
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && handle_of(handle)->exportable &&
                flags == 0,
            "memory is exported as it was created to be");
    *static_cast<int*>(descriptor) = fcntl(handle_of(handle)->file, F_DUPFD_CLOEXEC, 0);
    return CUDA_SUCCESS;
}

// It is taken to be on a further device, which this process cannot open.
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                        CUmemAllocationHandleType type) {
    const int file =
        fcntl(static_cast<int>(reinterpret_cast<std::intptr_t>(descriptor)), F_DUPFD_CLOEXEC, 0);
    struct stat status = {};
    require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && fstat(file, &status) == 0,
            "what is imported is a descriptor, cast to a pointer");
    return make_handle(handle, new Allocation{file, static_cast<std::size_t>(status.st_size),
                                              device_count, false, true});
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
    properties->location.id = handle_of(handle)->device;
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr start, std::size_t size, std::size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    const std::lock_guard lock(memory.mutex);
    const auto* reserve = memory.reserved.around(start);
    require(reserve != nullptr && start + size <= reserve->first + reserve->second.size &&
                !memory.mapped.overlap(start, size),
            "a mapping goes in a free part of a reserve");
    require(start % granule == 0 && size == handle_of(handle)->size && offset == 0 && flags == 0,
            "a whole allocation is mapped, on a granule");
    if (mmap(reinterpret_cast<void*>(start), size, PROT_NONE, MAP_SHARED | MAP_FIXED,
             handle_of(handle)->file, 0) == MAP_FAILED) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memory.mapped[start] = {size, handle_of(handle)};
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr start, std::size_t size, const CUmemAccessDesc* access,
                        std::size_t count) {
    const std::lock_guard lock(memory.mutex);
    Range& range = memory.mapped.exactly(start, size, "access is set for a whole mapping");
    require(count == 1 && access->location.id == current_device(), "access is for this device");
    if (range.memory->imported && has_fault("no-peer-access")) return CUDA_ERROR_INVALID_DEVICE;
    range.accessible = access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    memory.protect(start, range);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr start, std::size_t size) {
    const std::lock_guard lock(memory.mutex);
    memory.mapped.exactly(start, size, "a whole mapping is unmapped");
    if (mmap(reinterpret_cast<void*>(start), size, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memory.mapped.erase(start);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* start, std::size_t size) {
    size = (size + granule - 1) / granule * granule;
    const CUmemAllocationProp properties = on_current_device();
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    if (const CUresult refusal = cuMemCreate(&handle, size, &properties, 0)) return refusal;
    cuMemAddressReserve(start, size, 0, 0, 0);
    cuMemMap(*start, size, 0, handle, 0);
    cuMemRelease(handle);
    return cuMemSetAccess(*start, size, &access, 1);
}

CUresult cuMemFree(CUdeviceptr start) {
    finish_all_streams();
    std::unique_lock lock(memory.mutex);
    require(memory.mapped.contains(start), "what is freed was allocated");
    const std::size_t size = memory.mapped[start].size;
    lock.unlock();
    cuMemUnmap(start, size);
    return cuMemAddressFree(start, size);
}

CUresult cuMemHostRegister(void* start, std::size_t size, unsigned flags) {
    current_device();
    const std::lock_guard lock(memory.mutex);
    const auto number = reinterpret_cast<CUdeviceptr>(start);
    require(!memory.pinned.overlap(number, size), "memory is registered once");
    require((flags & CU_MEMHOSTREGISTER_DEVICEMAP) != 0, "memory for kernels is mapped for them");
    memory.pinned[number] = {size};
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void* start) {
    const std::lock_guard lock(memory.mutex);
    require(memory.pinned.erase(reinterpret_cast<CUdeviceptr>(start)) == 1,
            "what is unregistered was registered");
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* asked, void** answers,
                                CUdeviceptr address) {
    if (!has_started()) return CUDA_ERROR_NOT_INITIALIZED;
    const std::lock_guard lock(memory.mutex);
    const auto* range = memory.mapped.around(address);
    for (unsigned i = 0; i < count; ++i) {
        int& answer = *static_cast<int*>(answers[i]) = 0;
        if (asked[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            answer = range != nullptr ? range->second.memory->device : CU_DEVICE_INVALID;
        if (asked[i] != CU_POINTER_ATTRIBUTE_MEMORY_TYPE) continue;
        if (range != nullptr) answer = CU_MEMORYTYPE_DEVICE;
        if (memory.pinned.around(address) != nullptr) answer = CU_MEMORYTYPE_HOST;
    }
    return CUDA_SUCCESS;
}
