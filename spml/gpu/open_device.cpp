#include "spml/gpu/open_device.hpp"

#include <array>

#include "base/plugins.hpp"

// A program has one of these if it uses CUDA's runtime or its driver. The runtime's own names are
// hidden where it is linked statically, so shmem.h defines the first when it sees CUDA.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] extern int isomer_program_has_cuda;
[[gnu::weak, gnu::visibility("default")]] int cudaMalloc(void**, std::size_t);
[[gnu::weak, gnu::visibility("default")]] int cuInit(unsigned);
}

namespace isomer::spml::gpu {
namespace {

std::mutex opening;
std::array<std::atomic<OpenDevice*>, Driver::most_devices> devices;

OpenDevice& opened(int number) {
    if (OpenDevice* device = devices.at(number)) return *device;
    const std::lock_guard lock(opening);
    if (devices[number] == nullptr) devices[number] = new OpenDevice(driver.load()->open(number));
    return *devices[number];
}

}  // namespace

bool program_has_cuda() {
    return &isomer_program_has_cuda != nullptr || cudaMalloc != nullptr || cuInit != nullptr;
}

void start_using() {
    const std::lock_guard lock(opening);
    if (is_in_use()) return;
    void* factory = load_plugin(plugin_file(library_folder(), "cuda"), driver_factory_name);
    driver = reinterpret_cast<DriverFactory>(factory)();
}

OpenDevice* device_of(const void* address) {
    const int number = number_of(address);
    return number != Driver::host ? &opened(number) : nullptr;
}

OpenDevice& current_device() {
    start_using();
    return opened(driver.load()->current_device());
}

void for_each_device(FunctionRef<void(OpenDevice&)> visit) {
    for (OpenDevice* device : devices) {
        if (device != nullptr) visit(*device);
    }
}

}  // namespace isomer::spml::gpu
