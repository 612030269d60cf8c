// Ownership of libfabric's handles, and its way of reporting results.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <string_view>

#include "base/error.hpp"

namespace isomer::spml::ofi {

struct Release {
    void operator()(fi_info* info) const { fi_freeinfo(info); }
    void operator()(auto* handle) const { fi_close(&handle->fid); }
};

template <class Handle>
using Owned = std::unique_ptr<Handle, Release>;

inline void require(ssize_t status, std::string_view action) {
    if (status < 0) {
        fail("could not {}: libfabric says {}", action, fi_strerror(static_cast<int>(-status)));
    }
}

// Takes over the handle that `open` writes through its argument.
template <class Handle>
Owned<Handle> acquire(std::string_view action, auto open) {
    Handle* handle = nullptr;
    require(open(&handle), action);
    return Owned<Handle>(handle);
}

}  // namespace isomer::spml::ofi
