// One libfabric endpoint with a domain, address vector and completion queue of its own, so that
// workers share no lock inside the provider.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "spml/link.hpp"
#include "spml/ofi/support.hpp"

namespace isomer::spml::ofi {

// How peers name the start of a registered segment.
struct RemoteKey {
    std::uint64_t address;
    std::uint64_t key;
};

// Memory that is ready to be the local side of a transfer.
struct LocalMemory {
    std::byte* start;
    void* descriptor;
};

class Device {
public:
    explicit Device(const fi_info& provider);
    // Abandons unfinished work. Call it while the contexts of that work still exist.
    void close();

    const fi_info& provider() const { return *provider_; }
    fid_ep* endpoint() const { return endpoint_.get(); }
    fid_cq* completions() const { return completions_.get(); }
    bool supports(fi_op operation, fi_datatype type, std::uint64_t flags) const;

    std::string address() const;
    fi_addr_t add_peer(std::string_view address);
    // As Worker::arm.
    int arm();

    bool registers_local_memory() const { return requires_mode(FI_MR_LOCAL); }
    Owned<fid_mr> register_memory(Bytes memory, std::uint64_t access, int gpu = Buffer::host);
    // What these two give lasts until `close`. Any thread may call them.
    RemoteKey expose(Bytes segment, int gpu);
    LocalMemory allocate(std::size_t size);
    // Ends what `expose` gave sooner, if the provider allows.
    void withdraw(RemoteKey exposed);

private:
    bool requires_mode(int bit) const { return (provider_->domain_attr->mr_mode & bit) != 0; }
    void open_completion_queue();
    bool forbid_cuda_calls();

    Owned<fi_info> provider_;
    Owned<fid_fabric> fabric_;
    Owned<fid_domain> domain_;
    Owned<fid_av> peers_;
    Owned<fid_cq> completions_;
    int event_descriptor_ = -1;
    bool takes_gpu_memory_ = false;
    std::atomic<std::uint64_t> next_key_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<std::byte[]>> allocations_;
    std::vector<Owned<fid_mr>> registrations_;
    Owned<fid_ep> endpoint_;  // Closed first: its posted receives use all the rest.
};

// Nothing else may send, receive or make progress on the device, then or later.
std::unique_ptr<Worker> open_worker(std::shared_ptr<Device> device, Receiver& receiver);

}  // namespace isomer::spml::ofi
