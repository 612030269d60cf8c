#include <cstring>

#include "spml/ucx/admission.hpp"
#include "spml/ucx/support.hpp"

namespace isomer::spml::ucx {
namespace {

constexpr unsigned packet_message_id = 0;

ucp_atomic_op_t ucx_operation(AtomicOp op) {
    switch (op) {
        case AtomicOp::swap: return UCP_ATOMIC_OP_SWAP;
        case AtomicOp::compare_swap: return UCP_ATOMIC_OP_CSWAP;
        case AtomicOp::bit_and: return UCP_ATOMIC_OP_AND;
        case AtomicOp::bit_or: return UCP_ATOMIC_OP_OR;
        case AtomicOp::bit_xor: return UCP_ATOMIC_OP_XOR;
        default: return UCP_ATOMIC_OP_ADD;
    }
}

class UcxRemoteSegment final : public RemoteSegment {
public:
    // A key is the segment's address and then its packed rkey.
    UcxRemoteSegment(ucp_ep_h endpoint, std::string_view key) : endpoint_(endpoint) {
        std::memcpy(&base_, key.data(), sizeof base_);
        ucp_rkey_h rkey = nullptr;
        require(ucp_ep_rkey_unpack(endpoint, key.data() + sizeof base_, &rkey),
                "unpack a peer's memory key");
        rkey_.reset(rkey);
    }

    void put(std::size_t offset, Buffer source, std::size_t size, Pending& pending) override {
        Request request(pending, source);
        request.started(ucp_put_nbx(endpoint_, source.address, size, base_ + offset, rkey_.get(),
                                    &request.parameters));
    }

    void get(Buffer dest, std::size_t offset, std::size_t size, Pending& pending) override {
        Request request(pending, dest);
        request.started(ucp_get_nbx(endpoint_, dest.address, size, base_ + offset, rkey_.get(),
                                    &request.parameters));
    }

    void atomic(std::size_t offset, const Atomic& atomic, void* fetched,
                Pending& pending) override {
        Request request(pending);
        request.parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        request.parameters.datatype = ucp_dt_make_contig(atomic.width);
        if (fetched != nullptr) {
            request.parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
            request.parameters.reply_buffer = fetched;
        }
        // Compare-and-swap takes the comparand as its operand, and the new value in the reply.
        const bool compares = atomic.op == AtomicOp::compare_swap;
        if (compares && fetched != nullptr) std::memcpy(fetched, &atomic.operand, atomic.width);
        request.started(ucp_atomic_op_nbx(endpoint_, ucx_operation(atomic.op),
                                          compares ? &atomic.comparand : &atomic.operand, 1,
                                          base_ + offset, rkey_.get(), &request.parameters));
    }

private:
    ucp_ep_h endpoint_;
    std::uint64_t base_ = 0;
    Owned<ucp_rkey_h, ucp_rkey_destroy> rkey_;
};

// UCX's endpoint is released with its worker, when every peer has stopped using it.
class UcxEndpoint final : public Endpoint {
public:
    UcxEndpoint(ucp_worker_h worker, std::string_view address) {
        ucp_ep_params_t parameters{};
        parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
        parameters.address = reinterpret_cast<const ucp_address_t*>(address.data());
        const JobSockets connecting;
        require(ucp_ep_create(worker, &parameters, &endpoint_), "connect to another PE");
    }

    void send(const MessageParts& parts, Pending& pending) override {
        Request request(pending);
        request.parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
        request.parameters.flags = UCP_AM_SEND_FLAG_EAGER;
        const void* buffer = parts[0].data;
        std::size_t count = parts[0].size;
        if (parts[1].size > 0) {
            // UCX reads the list until the send finishes, and the caller's lasts that long.
            static_assert(sizeof(ucp_dt_iov_t) == sizeof(MessagePart) &&
                          offsetof(ucp_dt_iov_t, length) == offsetof(MessagePart, size));
            request.parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
            request.parameters.datatype = ucp_dt_make_iov();
            buffer = parts.data();
            count = parts[2].size > 0 ? 3 : 2;
        }
        request.started(ucp_am_send_nbx(endpoint_, packet_message_id, nullptr, 0, buffer, count,
                                        &request.parameters));
    }

    std::unique_ptr<RemoteSegment> unpack(std::string_view key) override {
        return std::make_unique<UcxRemoteSegment>(endpoint_, key);
    }

    void flush(Pending& pending) override {
        Request request(pending);
        request.started(ucp_ep_flush_nbx(endpoint_, &request.parameters));
    }

private:
    ucp_ep_h endpoint_ = nullptr;
};

class UcxWorker final : public Worker {
public:
    UcxWorker(ucp_context_h context, Receiver& receiver) {
        ucp_worker_params_t parameters{};
        parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
        parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
        ucp_worker_h worker = nullptr;
        const JobSockets listening;
        require(ucp_worker_create(context, &parameters, &worker), "create a UCX worker");
        worker_.reset(worker);

        ucp_worker_attr_t granted{};
        granted.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE | UCP_WORKER_ATTR_FIELD_ADDRESS;
        require(ucp_worker_query(worker, &granted), "read a UCX worker's address");
        address_.assign(reinterpret_cast<const char*>(granted.address), granted.address_length);
        ucp_worker_release_address(worker, granted.address);
        if (granted.thread_mode == UCS_THREAD_MODE_SINGLE) {
            fail(
                "this UCX does not let threads take turns with a worker: build it with "
                "--enable-mt");
        }

        ucp_am_handler_param_t handler{};
        handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                             UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
        handler.id = packet_message_id;
        handler.flags = UCP_AM_FLAG_WHOLE_MSG;
        handler.cb = deliver;
        handler.arg = &receiver;
        require(ucp_worker_set_am_recv_handler(worker, &handler), "receive UCX messages");
        require(ucp_worker_get_efd(worker, &event_descriptor_), "wait for UCX events");
    }

    std::string address() const override { return address_; }

    std::unique_ptr<Endpoint> connect(std::string_view address) override {
        return std::make_unique<UcxEndpoint>(worker_.get(), address);
    }

    bool progress() override {
        const JobSockets connecting_back;
        const bool busy = ucp_worker_progress(worker_.get()) != 0;
        Request::throw_any_failure();
        return busy;
    }

    int arm() override {
        const ucs_status_t status = ucp_worker_arm(worker_.get());
        if (status == UCS_ERR_BUSY) return -1;
        require(status, "wait for UCX events");
        return event_descriptor_;
    }

private:
    // Every message is sent eagerly, so `data` is the message and never a rendezvous descriptor.
    static ucs_status_t deliver(void* receiver, const void* /*header*/, std::size_t /*header_size*/,
                                void* data, std::size_t size, const ucp_am_recv_param_t* /*how*/) {
        static_cast<Receiver*>(receiver)->receive({static_cast<const std::byte*>(data), size});
        return UCS_OK;
    }

    Owned<ucp_worker_h, ucp_worker_destroy> worker_;
    std::string address_;
    int event_descriptor_ = -1;
};

}  // namespace

std::unique_ptr<Worker> open_worker(ucp_context_h context, Receiver& receiver) {
    return std::make_unique<UcxWorker>(context, receiver);
}

}  // namespace isomer::spml::ucx
