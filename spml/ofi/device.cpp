#include "spml/ofi/device.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>

#include <algorithm>
#include <random>

namespace isomer::spml::ofi {
namespace {

void try_to_close(Owned<fid_mr>& registration) {
    fid_mr* handle = registration.release();
    if (handle != nullptr && fi_close(&handle->fid) != 0) registration.reset(handle);
}

// A key is all that RMA asks of a stranger. Half of the keys are left to count up into.
std::uint64_t unguessable_key(std::size_t key_size) {
    if (key_size < sizeof(std::uint32_t)) return 0;
    std::random_device random;
    const std::uint64_t largest = key_size < sizeof largest ? INT32_MAX : INT64_MAX;
    return std::uniform_int_distribution<std::uint64_t>(0, largest)(random);
}

}  // namespace

Device::Device(const fi_info& provider)
    : provider_(fi_dupinfo(&provider)),
      next_key_(unguessable_key(provider.domain_attr->mr_key_size)) {
    if (!provider_) throw std::bad_alloc();
    fabric_ = acquire<fid_fabric>("open the fabric", [&](fid_fabric** fabric) {
        return fi_fabric(provider_->fabric_attr, fabric, nullptr);
    });
    domain_ = acquire<fid_domain>(
        fmt::format("open the device {}", provider_->domain_attr->name), [&](fid_domain** domain) {
            return fi_domain(fabric_.get(), provider_.get(), domain, nullptr);
        });
    peers_ = acquire<fid_av>("create an address vector", [&](fid_av** peers) {
        fi_av_attr attributes{};
        attributes.type = FI_AV_TABLE;
        return fi_av_open(domain_.get(), &attributes, peers, nullptr);
    });
    open_completion_queue();
    endpoint_ = acquire<fid_ep>("create an endpoint", [&](fid_ep** endpoint) {
        return fi_endpoint(domain_.get(), provider_.get(), endpoint, nullptr);
    });
    require(fi_ep_bind(endpoint(), &peers_->fid, 0), "bind an address vector");
    require(fi_ep_bind(endpoint(), &completions_->fid, FI_TRANSMIT | FI_RECV),
            "bind a completion queue");
    takes_gpu_memory_ = (provider_->caps & FI_HMEM) != 0 && forbid_cuda_calls();
    require(fi_enable(endpoint()), "enable an endpoint");
}

// A CUDA call could deadlock: it may wait for a kernel that is waiting for this endpoint. Of the
// providers that do not know the option, only an old efa calls CUDA for a put or a get.
bool Device::forbid_cuda_calls() {
    constexpr int cuda_api_permitted = 10;  // FI_OPT_CUDA_API_PERMITTED, which older headers lack.
    const bool permitted = false;
    const int status = fi_setopt(&endpoint_->fid, FI_OPT_ENDPOINT, cuda_api_permitted, &permitted,
                                 sizeof permitted);
    const bool is_unknown = status == -FI_ENOPROTOOPT || status == -FI_ENOSYS;
    return status == 0 ||
           (is_unknown && std::string_view(provider_->fabric_attr->prov_name) != "efa");
}

// Providers differ on whether an endpoint or the memory bound to it must go first, and refuse the
// other order. A registration that refuses now is closed after the endpoint.
void Device::close() {
    const std::lock_guard lock(mutex_);
    if (requires_mode(FI_MR_ENDPOINT)) std::ranges::for_each(registrations_, try_to_close);
    endpoint_.reset();
    registrations_.clear();
}

void Device::open_completion_queue() {
    const auto open = [&](fi_wait_obj wait_object, fid_cq** queue) {
        fi_cq_attr attributes{};
        attributes.format = FI_CQ_FORMAT_MSG;
        attributes.wait_obj = wait_object;
        return fi_cq_open(domain_.get(), &attributes, queue, nullptr);
    };
    // Some providers have no descriptor to sleep on. The net provider's stays readable forever.
    const bool can_sleep = std::string_view(provider_->fabric_attr->prov_name) != "net";
    completions_ = acquire<fid_cq>("create a completion queue", [&](fid_cq** queue) {
        if (!can_sleep || open(FI_WAIT_FD, queue) != 0) return open(FI_WAIT_NONE, queue);
        if (fi_control(&(*queue)->fid, FI_GETWAIT, &event_descriptor_) != 0) event_descriptor_ = -1;
        return 0;
    });
}

bool Device::supports(fi_op operation, fi_datatype type, std::uint64_t flags) const {
    fi_atomic_attr attributes{};
    return fi_query_atomic(domain_.get(), type, operation, &attributes, flags) == 0;
}

// The provider's name, a space, and the endpoint's name.
std::string Device::address() const {
    std::string name(FI_NAME_MAX, '\0');
    std::size_t size = name.size();
    int status = fi_getname(&endpoint_->fid, name.data(), &size);
    name.resize(size);
    if (status == -FI_ETOOSMALL) status = fi_getname(&endpoint_->fid, name.data(), &size);
    require(status, "read an endpoint's address");
    return fmt::format("{} {}", provider_->fabric_attr->prov_name, name);
}

fi_addr_t Device::add_peer(std::string_view address) {
    const std::string_view theirs = address.substr(0, address.find(' '));
    if (theirs != provider_->fabric_attr->prov_name) {
        fail("this PE uses libfabric's provider {} and another uses {}: set FI_PROVIDER to one",
             provider_->fabric_attr->prov_name, theirs);
    }
    const std::string name(address.substr(theirs.size() + 1));  // A copy, to align it.
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    const int added = fi_av_insert(peers_.get(), name.data(), 1, &peer, 0, nullptr);
    require(added == 0 ? -FI_EADDRNOTAVAIL : added, "add another PE's address");
    return peer;
}

int Device::arm() {
    fid* queue = &completions_->fid;
    if (event_descriptor_ < 0 || fi_trywait(fabric_.get(), &queue, 1) != 0) return -1;
    return event_descriptor_;
}

Owned<fid_mr> Device::register_memory(Bytes memory, std::uint64_t access, int gpu) {
    fid_mr* handle = nullptr;
    const iovec range = {const_cast<std::byte*>(memory.data()), memory.size()};
    fi_mr_attr attributes{};
    attributes.mr_iov = &range;
    attributes.iov_count = 1;
    attributes.access = access;
    attributes.requested_key = next_key_++;  // A provider that chooses keys ignores ours.
    if (gpu != Buffer::host) {
        if (!takes_gpu_memory_)
            fail("libfabric's provider {} does not offer FI_HMEM without calling CUDA",
                 provider_->fabric_attr->prov_name);
        attributes.iface = FI_HMEM_CUDA;
        attributes.device.cuda = gpu;
    }
    int status = fi_mr_regattr(domain_.get(), &attributes, 0, &handle);
    Owned<fid_mr> registration(status == 0 ? handle : nullptr);
    if (status == 0 && requires_mode(FI_MR_ENDPOINT)) {
        status = fi_mr_bind(handle, &endpoint_->fid, 0);
        if (status == 0) status = fi_mr_enable(handle);
    }
    if (status != 0) require(status, fmt::format("register {} bytes of memory", memory.size()));
    return registration;
}

RemoteKey Device::expose(Bytes segment, int gpu) {
    const std::lock_guard lock(mutex_);
    registrations_.push_back(register_memory(segment, FI_REMOTE_READ | FI_REMOTE_WRITE, gpu));
    return {requires_mode(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uint64_t>(segment.data()) : 0,
            fi_mr_key(registrations_.back().get())};
}

void Device::withdraw(RemoteKey exposed) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(
        registrations_.rbegin(), registrations_.rend(),
        [&](const auto& each) { return each && fi_mr_key(each.get()) == exposed.key; });
    if (found != registrations_.rend()) try_to_close(*found);
}

LocalMemory Device::allocate(std::size_t size) {
    const std::lock_guard lock(mutex_);
    allocations_.push_back(std::make_unique_for_overwrite<std::byte[]>(size));
    std::byte* start = allocations_.back().get();
    if (!registers_local_memory()) return {start, nullptr};
    registrations_.push_back(
        register_memory({start, size}, FI_SEND | FI_RECV | FI_READ | FI_WRITE));
    return {start, fi_mr_desc(registrations_.back().get())};
}

}  // namespace isomer::spml::ofi
