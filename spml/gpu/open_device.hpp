// The GPUs that this process uses, and what the library keeps on each. CUDA may have shut down by
// the time that a process exits, so none of this is ever destroyed.
#pragma once

#include <atomic>

#include "spml/gpu/queue.hpp"
#include "spml/gpu/scratch.hpp"
#include "spml/gpu/staging.hpp"

namespace isomer::spml::gpu {

struct OpenDevice {
    explicit OpenDevice(std::unique_ptr<Device> opened) : device(std::move(opened)) {}

    template <class Arguments>
    void launch(const Arguments& arguments, Stream stream, std::size_t threads = 1) const {
        device->launch(Arguments::kernel, &arguments, threads, stream);
    }

    const std::unique_ptr<Device> device;
    // A thread that holds the second may wait for the network, and so serve a peer with the first.
    Lane local{*device};
    Lane network{*device};
    Scratch scratch{*device};
    Queue queue{*device};
};

// Null while no buffer can be a GPU's, which is for good in a program that never uses one.
inline std::atomic<Driver*> driver = nullptr;
inline bool is_in_use() { return driver.load(std::memory_order_acquire) != nullptr; }

// Whether the program was built with CUDA, so that any buffer of its may be a GPU's.
bool program_has_cuda();
// Loads the plug-in, unless that has been done. Throws if it cannot.
void start_using();

// As Driver::device_of, at any time.
inline int number_of(const void* address) {
    return is_in_use() ? driver.load()->device_of(address) : Driver::host;
}
inline bool holds(const void* address) { return number_of(address) != Driver::host; }

// These two open the device on first use. The first is null for memory that the CPU can reach.
OpenDevice* device_of(const void* address);
OpenDevice& current_device();
void for_each_device(FunctionRef<void(OpenDevice&)> visit);

}  // namespace isomer::spml::gpu
