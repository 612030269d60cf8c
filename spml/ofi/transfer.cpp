#include "spml/ofi/transfer.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

namespace isomer::spml::ofi {
namespace {

constexpr std::uint64_t when_delivered = FI_COMPLETION | FI_DELIVERY_COMPLETE;

fi_op libfabric_operation(AtomicOp op) {
    switch (op) {
        case AtomicOp::swap: return FI_ATOMIC_WRITE;
        case AtomicOp::compare_swap: return FI_CSWAP;
        case AtomicOp::bit_and: return FI_BAND;
        case AtomicOp::bit_or: return FI_BOR;
        case AtomicOp::bit_xor: return FI_BXOR;
        default: return FI_SUM;
    }
}

ssize_t post_message(Transfer& transfer, fid_ep* endpoint, fi_addr_t address) {
    const fi_msg_tagged message = {.msg_iov = transfer.parts.data(),
                                   .desc = transfer.descriptors.data(),
                                   .iov_count = transfer.part_count,
                                   .addr = address,
                                   .tag = tag_for(transfer.request.size),
                                   .ignore = 0,
                                   .context = &transfer.reserved,
                                   .data = 0};
    return fi_tsendmsg(endpoint, &message, FI_COMPLETION | FI_INJECT_COMPLETE);
}

ssize_t post_rma(Transfer& transfer, fid_ep* endpoint, fi_addr_t address) {
    const Request& request = transfer.request;
    const fi_rma_iov remote = {request.remote.address, request.size, request.remote.key};
    const fi_msg_rma message = {.msg_iov = transfer.parts.data(),
                                .desc = transfer.descriptors.data(),
                                .iov_count = 1,
                                .addr = address,
                                .rma_iov = &remote,
                                .rma_iov_count = 1,
                                .context = &transfer.reserved,
                                .data = 0};
    if (request.kind == Request::get) return fi_readmsg(endpoint, &message, FI_COMPLETION);
    return fi_writemsg(endpoint, &message, when_delivered | (transfer.injected ? FI_INJECT : 0));
}

ssize_t post_atomic(Transfer& transfer, fid_ep* endpoint, fi_addr_t address) {
    const Request& request = transfer.request;
    void** descriptor = transfer.descriptors.data();
    const fi_ioc operand = {&transfer.words->operand, 1};
    const fi_ioc comparand = {&transfer.words->comparand, 1};
    fi_ioc old_value = {&transfer.words->old_value, 1};
    const fi_rma_ioc remote = {request.remote.address, 1, request.remote.key};
    const fi_msg_atomic message = {.msg_iov = &operand,
                                   .desc = descriptor,
                                   .iov_count = 1,
                                   .addr = address,
                                   .rma_iov = &remote,
                                   .rma_iov_count = 1,
                                   .datatype = request.update.width == 4 ? FI_UINT32 : FI_UINT64,
                                   .op = libfabric_operation(request.update.op),
                                   .context = &transfer.reserved,
                                   .data = 0};
    if (message.op == FI_CSWAP) {
        return fi_compare_atomicmsg(endpoint, &message, &comparand, descriptor, 1, &old_value,
                                    descriptor, 1, when_delivered);
    }
    if (request.dest == nullptr) return fi_atomicmsg(endpoint, &message, when_delivered);
    return fi_fetch_atomicmsg(endpoint, &message, &old_value, descriptor, 1, when_delivered);
}

}  // namespace

ssize_t Transfer::post(fid_ep* endpoint, fi_addr_t address) {
    switch (request.kind) {
        case Request::send: return post_message(*this, endpoint, address);
        case Request::atomic: return post_atomic(*this, endpoint, address);
        default: return post_rma(*this, endpoint, address);
    }
}

bool has_every_atomic(const Device& device) {
    for (const fi_datatype type : {FI_UINT32, FI_UINT64}) {
        if (!device.supports(FI_CSWAP, type, FI_COMPARE_ATOMIC)) return false;
        for (const fi_op operation : {FI_ATOMIC_WRITE, FI_SUM, FI_BAND, FI_BOR, FI_BXOR}) {
            if (!device.supports(operation, type, 0)) return false;
            if (!device.supports(operation, type, FI_FETCH_ATOMIC)) return false;
        }
    }
    return true;
}

}  // namespace isomer::spml::ofi
