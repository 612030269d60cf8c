// The one module that there is: the library's kernels, compiled again for the host.
#include <cstring>
#include <map>
#include <string>

#include "cuda/kernels.cu"  // NOLINT(bugprone-suspicious-include)
#include "driver.hpp"

struct CUmod_st {
    int device;
};

struct CUfunc_st {
    std::function<void()> (*bind)(const void* argument);
    int device;
};

namespace stand_in {
namespace {

namespace gpu = isomer::spml::gpu;

// A kernel cannot use the host's pageable memory.
void require_global(std::initializer_list<const void*> addresses) {
    for (const void* address : addresses) require(is_global(address), "kernels use global memory");
}

template <class Arguments>
void check(const Arguments& arguments) {
    if constexpr (requires { arguments.block; }) require_global({arguments.dest, arguments.source});
    if constexpr (std::is_same_v<Arguments, gpu::SignalKernel>) {
        if (arguments.size > 0) require_global({arguments.dest, arguments.source});
    }
    if constexpr (requires { arguments.out; })
        require_global({arguments.out, arguments.left, arguments.right});
    if constexpr (requires { arguments.old; }) require_global({arguments.word, arguments.old});
    if constexpr (requires { arguments.view; })
        require_global({arguments.view.tickets, arguments.view.slots});
}

template <class Arguments, void (*kernel)(Arguments)>
std::function<void()> bind(const void* argument) {
    const Arguments copy = *static_cast<const Arguments*>(argument);
    check(copy);
    return [copy] { kernel(copy); };
}

#define KERNEL(name, Arguments) \
    { #name, bind < gpu::Arguments, gpu::name> }
const std::map<std::string, decltype(CUfunc_st::bind)> kernels = {
    KERNEL(isomer_copy, CopyKernel),      KERNEL(isomer_fold, FoldKernel),
    KERNEL(isomer_apply, ApplyKernel),    KERNEL(isomer_ask, AskKernel),
    KERNEL(isomer_signal, SignalKernel),  KERNEL(isomer_wait, WaitKernel),
    KERNEL(isomer_barrier, BarrierKernel)};

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    constexpr std::uint32_t fat_binary = 0xba55ed50;
    require(std::memcmp(image, &fat_binary, sizeof fat_binary) == 0, "an image is a fat binary");
    finish_all_streams();
    *module = new CUmod_st{current_device()};
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    delete module;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    if (!kernels.contains(name)) return CUDA_ERROR_NOT_FOUND;
    *function = new CUfunc_st{kernels.at(name), module->device};
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z,
                        unsigned /*shared_memory*/, CUstream stream, void** arguments,
                        void** /*extra*/) {
    require(function->device == current_device(), "a kernel runs in the context that loaded it");
    return launch({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, stream,
                  function->bind(arguments[0]));
}
