// Devices and their primary contexts.
#include <array>

#include "driver.hpp"

namespace stand_in {
namespace {

std::atomic<bool> started = false;
std::array<CUctx_st, device_count> contexts = {{{0}, {1}}};
// Plain data, as exit handlers call the driver after a thread's destructors have run.
thread_local std::array<CUcontext, 8> context_stack;
thread_local std::size_t context_depth = 0;

}  // namespace

bool has_started() { return started; }

int current_device() {
    require(context_depth > 0, "this call needs a current context");
    return context_stack[context_depth - 1]->device;
}

}  // namespace stand_in

using namespace stand_in;

CUresult cuInit(unsigned flags) {
    require(flags == 0, "cuInit's flags are zero");
    if (has_fault("no-device")) return CUDA_ERROR_NO_DEVICE;
    started = true;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
    *text = error == CUDA_ERROR_NO_DEVICE       ? "there is no device"
            : error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory"
                                                : "refused";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    require(started, "cuInit comes first");
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    require(started && ordinal >= 0 && ordinal < device_count, "the device exists");
    *device = ordinal;
    return CUDA_SUCCESS;
}

// Each that Isomer asks for is a capability, or the number of multiprocessors.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute /*which*/, CUdevice device) {
    *value = 1;
    return cuDeviceGet(&device, device);
}

CUresult cuDeviceGetP2PAttribute(int* value, CUdevice_P2PAttribute /*which*/, CUdevice from,
                                 CUdevice to) {
    if (from == to) return CUDA_ERROR_INVALID_DEVICE;
    *value = has_fault("no-peer-atomics") ? 0 : 1;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    cuDeviceGet(&device, device);
    *context = &contexts.at(device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return cuDeviceGet(&device, device); }

CUresult cuCtxPushCurrent(CUcontext context) {
    require(context != nullptr, "a context that is pushed exists");
    context_stack.at(context_depth++) = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    current_device();
    *context = context_stack[--context_depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    if (context_depth > 0) --context_depth;
    return cuCtxPushCurrent(context);
}

CUresult cuCtxGetDevice(CUdevice* device) {
    if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    *device = current_device();
    return CUDA_SUCCESS;
}
