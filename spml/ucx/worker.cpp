#include "spml/ucx/support.hpp"

namespace isomer::spml::ucx {
namespace {

class UcxWorker final : public Worker {
public:
    UcxWorker(ucp_context_h context, Receiver& receiver) {
        ucp_worker_params_t parameters{};
        parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
        parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
        ucp_worker_h worker = nullptr;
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
        return ucx::connect(worker_.get(), address);
    }

    bool progress() override {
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
