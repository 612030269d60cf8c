#include <ucs/config/global_opts.h>
#include <ucs/debug/log_def.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <sstream>
#include <vector>

#include "base/function_ref.hpp"
#include "spml/ucx/admission.hpp"
#include "spml/ucx/support.hpp"

namespace isomer::spml::ucx {
namespace {

// These go through the environment because a transport's keys are spelt differently in each
// release of ucp_config_modify. A value that the user set stays.
void set_defaults(const LinkOptions& options) {
    const std::string segment_size = std::to_string(largest_message + 1024);
    // A packet that spans segments is copied once more, to be reassembled.
    setenv("UCX_TCP_TX_SEG_SIZE", segment_size.c_str(), 0);
    setenv("UCX_TCP_RX_SEG_SIZE", segment_size.c_str(), 0);
    // Half the usual receive buffers, all of which are pinned. Our windows bound what arrives.
    setenv("UCX_IB_RX_QUEUE_LEN", "2047", 0);
    // Connecting is left blocking: in 1.13, UCX_TCP_CONN_NB fails when both sides connect at once.

    // UCX read this as it loaded, which is before we set it if the program's MPI links UCX.
    if (const char* warns = std::getenv("UCX_WARN_UNUSED_ENV_VARS"))
        ucs_global_opts_set_value("WARN_UNUSED_ENV_VARS", warns);

    if (options.one_host) setenv("UCX_NET_DEVICES", "lo", 0);
}

std::string printed(FunctionRef<void(FILE*)> print) {
    char* text = nullptr;
    std::size_t size = 0;
    FILE* stream = open_memstream(&text, &size);
    if (stream == nullptr) fail_with_errno("could not read UCX's description of itself");
    print(stream);
    std::fclose(stream);
    return Owned<char*, std::free>(text).get();
}

Owned<ucp_context_h, ucp_cleanup> create_context(const LinkOptions& options, bool with_rma) {
    set_defaults(options);
    admit_only(options.secret);
    ucp_config_t* read = nullptr;
    require(ucp_config_read(nullptr, nullptr, &read), "read the UCX_* settings");
    const Owned<ucp_config_t*, ucp_config_release> config(read);
    // UCX's default prefers the NIC's atomics, which are not atomic against the CPU's.
    require(
        ucp_config_modify(config.get(), "ATOMIC_MODE", options.device_atomics ? "device" : "cpu"),
        "choose UCX's atomic mode");
    // posix opens /proc/PID/fd, which containers deny, and its files in /dev/shm can outlast a
    // kill. sysv does the same work, but lets the user's group write to its segments.
    const std::string settings =
        printed([&](FILE* to) { ucp_config_print(read, to, "", UCS_CONFIG_PRINT_CONFIG); });
    if (settings.find("UCX_TLS=all\n") != std::string::npos)
        require(ucp_config_modify(read, "TLS", options.group_memory ? "^posix" : "^posix,sysv"),
                "choose UCX's transports");

    ucp_params_t parameters{};
    parameters.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                            UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
    parameters.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    // These also install the handlers that emulate them, at any address that a message names.
    if (with_rma) parameters.features |= UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64;
    parameters.mt_workers_shared = 1;
    parameters.estimated_num_eps = options.n_pes;
    ucp_context_h context = nullptr;
    require(ucp_init(&parameters, config.get(), &context), "start UCX");
    return Owned<ucp_context_h, ucp_cleanup>(context);
}

struct Resource {
    std::string name;  // "transport/device"
    int memory_domain;
};

// Those that UCX may use. Before 1.14, only its printout tells.
std::vector<Resource> resources_of(ucp_context_h context) {
    std::vector<Resource> resources;
    std::istringstream lines(printed([&](FILE* to) { ucp_context_print_info(context, to); }));
    for (std::string line; std::getline(lines, line);) {
        if (line.find("resource ") == std::string::npos) continue;
        resources.push_back(
            {line.substr(line.rfind(' ') + 1), std::stoi(line.substr(line.find(" md ") + 4))});
    }
    return resources;
}

// A refused registration is ours to explain, and UCX would also print it among the program's
// output.
thread_local bool registering = false;

ucs_log_func_rc_t hush_refusals(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                                ucs_log_level_t level,
                                const ucs_log_component_config_t* /*component*/,
                                const char* /*format*/, va_list /*arguments*/) {
    return registering && level == UCS_LOG_LEVEL_ERROR ? UCS_LOG_FUNC_RC_STOP
                                                       : UCS_LOG_FUNC_RC_CONTINUE;
}

class UcxRegistration final : public Registration {
public:
    UcxRegistration(ucp_context_h context, Bytes memory, ucs_memory_type_t type)
        : memory_(nullptr, Unmap{context}) {
        ucp_mem_map_params_t parameters{};
        parameters.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
        parameters.memory_type = type;
        parameters.address = const_cast<std::byte*>(memory.data());
        parameters.length = memory.size();
        ucp_mem_h handle = nullptr;
        registering = true;
        const ucs_status_t status = ucp_mem_map(context, &parameters, &handle);
        registering = false;
        require(status, fmt::format("register {} bytes of symmetric memory", memory.size()));
        memory_.reset(handle);

        void* bytes = nullptr;
        std::size_t size = 0;
        require(ucp_rkey_pack(context, handle, &bytes, &size), "pack a memory key");
        const Owned<void*, ucp_rkey_buffer_release> rkey(bytes);
        key.assign(reinterpret_cast<const char*>(&parameters.address), sizeof parameters.address)
            .append(static_cast<const char*>(rkey.get()), size);
        std::memcpy(&domains, bytes, std::min(size, sizeof domains));
    }

    std::uint64_t domains = 0;  // Those that took it. A packed key begins with them (ucp_rkey.c).

private:
    struct Unmap {
        ucp_context_h context;
        void operator()(ucp_mem_h memory) const { ucp_mem_unmap(context, memory); }
    };

    std::unique_ptr<ucp_mem, Unmap> memory_;
};

class UcxLink final : public Link {
public:
    explicit UcxLink(const LinkOptions& options)
        : serves_rma_(options.rma == RmaUse::always),
          context_(create_context(options, serves_rma_)),
          resources_(resources_of(context_.get())),
          card_domains_(domains_of({"rc_", "dc_", "srd", "ugni_rdma"})) {
        static std::once_flag hushed;
        std::call_once(hushed, ucs_log_push_handler, hush_refusals);
        const bool offloads = card_domains_ != 0 && options.rma != RmaUse::never;
        // Only a context tells which cards UCX would use.
        if (offloads && !serves_rma_) {
            serves_rma_ = true;
            context_.reset();
            context_ = create_context(options, true);
        }
        // ud does no RMA, but still registers. An endpoint's flush is only a local one (flush.c).
        traits_ = {.offloads_rma = offloads,
                   .pins_pages = card_domains_ != 0 || domains_of({"ud_"}) != 0,
                   .has_atomics = true,
                   .flush_shows_writes = !offloads};
    }

    std::unique_ptr<Worker> open_worker(Receiver& receiver) override {
        const std::lock_guard lock(mutex_);
        return ucx::open_worker(context_.get(), receiver);
    }

    std::unique_ptr<Registration> register_memory(Bytes memory) override {
        if (!serves_rma_) return std::make_unique<Registration>();
        const std::lock_guard lock(mutex_);
        return std::make_unique<UcxRegistration>(context_.get(), memory, UCS_MEMORY_TYPE_HOST);
    }

    std::unique_ptr<Registration> register_gpu_memory(Bytes memory, int /*gpu*/) override {
        const std::lock_guard lock(mutex_);
        unsigned major = 0;
        unsigned minor = 0;
        unsigned release = 0;
        ucp_get_version(&major, &minor, &release);
        if (major == 1 && minor < 19)
            fail("UCX {} mishandles the GPU memory of spaces, which needs 1.19",
                 ucp_get_version_string());
        auto registration =
            std::make_unique<UcxRegistration>(context_.get(), memory, UCS_MEMORY_TYPE_CUDA);
        // UCX accepts memory that no card took, and would then copy it with CUDA.
        if ((registration->domains & card_domains_) == 0)
            fail("no network card that UCX uses can reach the GPU's memory");
        return registration;
    }

    LinkTraits traits() const override { return traits_; }

    std::string description() const override {
        std::string names;
        for (const Resource& resource : resources_)
            names += (names.empty() ? "" : " ") + resource.name;
        return fmt::format("UCX {} ({})", ucp_get_version_string(), names);
    }

private:
    // A bit for each memory domain that one of those transports has.
    std::uint64_t domains_of(std::initializer_list<std::string_view> transports) const {
        std::uint64_t domains = 0;
        for (const Resource& resource : resources_) {
            for (const std::string_view transport : transports) {
                if (resource.name.starts_with(transport)) domains |= 1ULL << resource.memory_domain;
            }
        }
        return domains;
    }

    std::mutex mutex_;
    bool serves_rma_;
    Owned<ucp_context_h, ucp_cleanup> context_;
    std::vector<Resource> resources_;
    std::uint64_t card_domains_;
    LinkTraits traits_{};
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Link* isomer_open_link(const LinkOptions& options) {
    return new UcxLink(options);
}

}  // namespace isomer::spml::ucx
