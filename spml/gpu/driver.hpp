// What the library asks of a GPU's driver. A plug-in provides it. Any thread may call, and failures
// are thrown as Error.
#pragma once

#include <isomer/space_types.h>

#include <memory>

#include "base/file_descriptor.hpp"
#include "spml/gpu/kernels.hpp"

namespace isomer::spml::gpu {

// Work on a stream runs in order, some time after the call that queues it.
using Stream = shmemx_stream_t;
// Whatever the driver made lasts as long as this.
using Held = std::shared_ptr<void>;

class Device {
public:
    virtual ~Device() = default;

    // It runs beside the program's streams, and ahead of them.
    virtual Held open_stream() = 0;
    virtual void copy(void* dest, const void* source, std::size_t size, Stream stream) = 0;
    virtual void zero(void* dest, std::size_t size, Stream stream) = 0;
    // Has up to `threads` threads run the kernel that takes `arguments`.
    virtual void launch(Kernel kernel, const void* arguments, std::size_t threads,
                        Stream stream) = 0;
    virtual void finish(Stream stream) = 0;

    virtual Held allocate(std::size_t size) = 0;
    // Lets kernels, and copies that truly overlap, use these pages of the host's.
    virtual Held pin(void* start, std::size_t size) = 0;

    // Memory that grows, and that other processes map. Sizes are multiples of the granule.
    struct Memory {
        std::size_t granule;
        std::size_t free;
        std::size_t total;
    };
    virtual Memory memory() = 0;
    virtual Held reserve(std::size_t size, std::size_t alignment) = 0;
    // These two map inside a reserve, which must outlast the mapping. The first makes the memory,
    // and a descriptor by which another process maps the whole of it with the second.
    virtual Held create(void* start, std::size_t size, FileDescriptor& created) = 0;
    virtual Held map(void* start, std::size_t size, int created) = 0;
};

class Driver {
public:
    static constexpr int most_devices = 64;
    static constexpr int host = -1;

    virtual ~Driver() = default;

    // The device to use for that memory, or `host` if the CPU can reach it.
    virtual int device_of(const void* address) = 0;
    // The calling thread's.
    virtual int current_device() = 0;
    virtual std::unique_ptr<Device> open(int device) = 0;
};

// The plug-in exports one function of this type and name. It does not start the driver.
using DriverFactory = Driver* (*)();
inline constexpr const char* driver_factory_name = "isomer_open_gpu_driver";

}  // namespace isomer::spml::gpu
