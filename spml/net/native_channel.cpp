#include "spml/net/native_channel.hpp"

#include <algorithm>

namespace isomer::spml::net {
namespace {

// Unfinished operations per peer, and unfinished atomics per channel.
constexpr std::size_t most_operations = 1024;
// Larger writes gain nothing from sharing a message.
constexpr std::size_t largest_packed_write = 512;

// One operation for each block would cost far more than the target's CPU does.
bool many_small_blocks(const Strided& shape) { return shape.count >= 256 && shape.block <= 64; }

// A link offers neither `fetch` nor `set`.
Atomic in_link_terms(Atomic atomic) {
    if (atomic.op == AtomicOp::fetch) return {AtomicOp::add, atomic.width, 0};
    if (atomic.op == AtomicOp::set) atomic.op = AtomicOp::swap;
    return atomic;
}

}  // namespace

template <class Start>
void NativeChannel::issue(Target target, bool writes, Completion completion, Start start) {
    const std::lock_guard lock(port_);
    Stream& stream = port_.stream_to(target.pe);
    port_.wait_until([&] { return stream.native.operations.count < most_operations; });

    Pending own = {.pe = target.pe};
    const bool blocking = completion == Completion::on_return;
    start(port_.remote_segment(stream, target.location.segment()),
          blocking ? own : stream.native.operations);
    if (writes) port_.note_native_write(stream);
    if (writes || !blocking) unfinished_.insert(&stream);
    port_.wait_until([&] { return own.count == 0; });
}

bool NativeChannel::packs(std::size_t size) const {
    return batching_.load(std::memory_order_relaxed) && size <= largest_packed_write;
}

void NativeChannel::put(Target dest, const void* source, std::size_t size, Completion completion) {
    if (packs(size)) return packed_.put(dest, source, size, completion);
    issue(dest, true, completion, [&](RemoteSegment& remote, Pending& pending) {
        remote.put(dest.location.offset(), source, size, pending);
    });
}

void NativeChannel::get(void* dest, Target source, std::size_t size, Completion completion) {
    issue(source, false, completion, [&](RemoteSegment& remote, Pending& pending) {
        remote.get(dest, source.location.offset(), size, pending);
    });
}

void NativeChannel::put_strided(Target dest, const void* source, const Strided& shape) {
    if (packs(shape.block) || many_small_blocks(shape)) {
        return packed_.put_strided(dest, source, shape);
    }
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(shape.count); ++i) {
        put(dest + i * shape.dest_stride,
            static_cast<const std::byte*>(source) + i * shape.source_stride, shape.block,
            Completion::at_quiet);
    }
    await_local_completion(dest.pe);
}

void NativeChannel::get_strided(void* dest, Target source, const Strided& shape) {
    if (many_small_blocks(shape)) return packed_.get_strided(dest, source, shape);
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(shape.count); ++i) {
        get(static_cast<std::byte*>(dest) + i * shape.dest_stride, source + i * shape.source_stride,
            shape.block, Completion::at_quiet);
    }
    await_local_completion(source.pe);
}

void NativeChannel::atomic(Target dest, const Atomic& atomic, void* fetched,
                           Completion completion) {
    // A packed atomic is the target CPU's, which a device's atomics would not be atomic against.
    if (!native_atomics_ || (fetched == nullptr && packs(atomic.width) && !device_atomics_)) {
        return packed_.atomic(dest, atomic, fetched, completion);
    }
    const Atomic request = in_link_terms(atomic);
    const std::size_t offset = dest.location.offset();
    if (fetched != nullptr && completion == Completion::on_return) {
        return issue(dest, false, completion, [&](RemoteSegment& remote, Pending& pending) {
            remote.atomic(offset, request, fetched, pending);
        });
    }
    issue(dest, true, Completion::at_quiet, [&](RemoteSegment& remote, Pending& pending) {
        NativeState& native = port_.stream_to(dest.pe).native;
        if (pending.count == 0) native.operands.clear();
        NativeState::Operands& kept = native.operands.emplace_back(NativeState::Operands{request});
        const bool must_fetch =
            request.op == AtomicOp::swap || request.op == AtomicOp::compare_swap;
        remote.atomic(offset, kept.atomic,
                      fetched == nullptr && must_fetch ? &kept.discarded : fetched, pending);
        if (native.operands.size() >= most_operations) {
            port_.wait_until([&] { return pending.count == 0; });
        }
    });
}

void NativeChannel::put_signal(Target dest, const void* source, std::size_t size, Location signal,
                               const Atomic& update, Completion completion) {
    if (packs(size) && !device_atomics_) {
        return packed_.put_signal(dest, source, size, signal, update, completion);
    }
    if (size > 0) {
        put(dest, source, size, Completion::at_quiet);
        quiet(dest.pe);
    }
    atomic({dest.pe, signal}, update, nullptr, Completion::at_quiet);
}

void NativeChannel::quiet() {
    packed_.quiet();
    const std::lock_guard lock(port_);
    const std::vector<Stream*> streams(unfinished_.begin(), unfinished_.end());
    for (Stream* stream : streams) port_.flush_native(*stream);
    for (Stream* stream : streams) complete(*stream);
}

void NativeChannel::quiet(int pe) {
    packed_.quiet(pe);
    const std::lock_guard lock(port_);
    complete(port_.stream_to(pe));
}

void NativeChannel::complete(Stream& stream) {
    port_.flush_native(stream);
    NativeState& native = stream.native;
    port_.wait_until([&] { return native.flushes.count == 0 && native.operations.count == 0; });
    if (native.idle()) unfinished_.erase(&stream);
}

void NativeChannel::await_local_completion(int pe) {
    const std::lock_guard lock(port_);
    const Pending& operations = port_.stream_to(pe).native.operations;
    port_.wait_until([&] { return operations.count == 0; });
}

void NativeChannel::set_batching(bool batching) {
    batching_.store(batching, std::memory_order_relaxed);
    packed_.set_batching(batching);
}

}  // namespace isomer::spml::net
