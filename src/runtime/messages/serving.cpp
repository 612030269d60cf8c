// The receiving half of Messages: taking frames from the rings, and running their handlers.
#include "base/error.hpp"
#include "runtime/messages/messages.hpp"

namespace isomer::runtime {

inline bool Messages::can_reply_to(int pe) {
    const int stop = rings_.first_stop(pe);
    return !backlog(RingKind::replies).has_frames_for(stop) &&
           rings_.has_room(stop, RingKind::replies, Rings::largest_frame);
}

void Messages::serve() {
    using namespace std::chrono_literals;
    outbox_.handlers = 0;
    for (Backlog& each : backlogs_) steps_ += each.size() > 0 && each.drain(rings_) ? 1 : 0;
    if (probe_wanted_.load(std::memory_order_relaxed)) [[unlikely]] {
        probe(job_.world());
        probe_wanted_ = false;
    }
    if (!refused_.empty()) [[unlikely]] {
        for (const int writer : std::exchange(refused_, {})) visit(writer);
    }
    if (rings_.relay()) ++steps_;
    rings_.for_each_active_writer([&](int writer) { return visit(writer); });
    if (is_blocked() && std::chrono::steady_clock::now() >= next_look_for_a_circle_) [[unlikely]] {
        next_look_for_a_circle_ = std::chrono::steady_clock::now() + 100us;
        pass_on_blocked(job_.self.my_pe, 0);
    }
    outbox_.generation = generation_ % generations;
    outbox_.handlers = handlers_.size();
}

// False if it took no frame.
bool Messages::visit(int writer) {
    const std::uint64_t before = steps_;
    closes_a_circle_ = false;
    const auto read = [&](RingKind ring) __attribute__((always_inline)) {
        must_ask_again_ = true;
        return rings_.read(writer, ring, [&](std::byte* frame, const std::byte* end) {
            return take(writer, ring, frame, end);
        });
    };
    read(RingKind::replies);
    if (!read(RingKind::requests)) refused_.insert(writer);
    return steps_ != before;
}

// These three are as Incoming::read's `take`.
std::byte* Messages::take(int writer, RingKind ring, std::byte* frame, const std::byte* end) {
    const FrameHeader header(frame);
    if (header.kind() != FrameKind::envelope) return take_from(writer, ring, frame, end);
    must_ask_again_ = true;
    std::byte* const contents = frame + sizeof header;
    std::byte* const next = take_from(header.addressee(), ring, contents, contents + 1);
    return next != contents ? next : frame;
}

std::byte* Messages::take_from(int pe, RingKind ring, std::byte* frame, const std::byte* end) {
    if (ring == RingKind::requests && must_ask_again_ &&
        (!can_reply_to(pe) || (is_blocked() && !closes_a_circle_)))
        return frame;
    must_ask_again_ = false;
    const FrameHeader header(frame);
    // A blocked frame is no progress, so a wait may still fall asleep.
    if (header.kind() != FrameKind::blocked) ++steps_;
    if (header.kind() == FrameKind::carried) return take_alike(pe, ring, frame, end);
    take_unusual(pe, ring, frame);
    return frame + header.frame_size();
}

// `use(handler)` calls it for one message, or for more unless it has replied.
[[gnu::always_inline]] inline void Messages::with_handler(int pe, RingKind ring, FrameHeader header,
                                                          auto use) {
    if (header.handler() >= handlers_.size()) {
        fail("a message from PE {} names the unknown handler {}: a stray write may have damaged it",
             pe, header.handler());
    }
    if (header.generation() != outbox_.generation) [[unlikely]] {
        outbox_.generation = header.generation();
        outbox_.handlers = 0;
    }
    const Handler& handler = handlers_[header.handler()];
    running_ = {ring == RingKind::requests ? Running::State::request : Running::State::reply, pe};
    if (wrapper_ != nullptr) {
        use([&](const shmemx_am_message_t* message) { wrapper_(handler, message); });
    } else if (handler.plain != nullptr) {
        use(handler.plain);
    } else {
        use([call = handler.with_user, user = handler.user](const shmemx_am_message_t* message) {
            call(message, user);
        });
    }
    running_.state = Running::State::none;
}

// A flood's frames mostly have the same header, which is then taken apart only once.
std::byte* Messages::take_alike(int pe, RingKind ring, std::byte* frame, const std::byte* end) {
    const FrameHeader header(frame);
    const std::size_t size = header.frame_size();
    const std::size_t step = header.body_size() > 0 ? size : 0;
    shmemx_am_message_t message = {pe, nullptr, header.argument_count(), nullptr,
                                   header.body_size()};
    std::byte* payload = step > 0 ? frame + header.body_offset() : nullptr;
    std::uint64_t count = 0;
    with_handler(
        pe, ring, header, [&](auto handler) __attribute__((always_inline)) {
            do {
                __builtin_prefetch(frame + 512);
                message.args = reinterpret_cast<std::uint64_t*>(frame + sizeof header);
                message.payload = std::exchange(payload, payload + step);
                handler(&message);
                frame += size;
                ++count;
            } while (frame < end && FrameHeader(frame) == header && !must_ask_again_);
        });
    handlers_run_ += count;
    return frame;
}

void Messages::take_unusual(int pe, RingKind ring, std::byte* frame) {
    const FrameHeader header(frame);
    const auto* arguments = reinterpret_cast<std::uint64_t*>(frame + sizeof header);
    std::byte* const body = frame + header.body_offset();
    const auto run_handler = [&](void* payload, std::size_t size) {
        const shmemx_am_message_t message = {pe, arguments, header.argument_count(), payload, size};
        with_handler(pe, ring, header, [&](auto handler) { handler(&message); });
        ++handlers_run_;
    };
    if (header.kind() == FrameKind::blocked) {
        if (!is_blocked()) return;
        closes_a_circle_ |= arguments[0] == static_cast<std::uint64_t>(job_.self.my_pe);
        if (!closes_a_circle_) pass_on_blocked(arguments[0], header.handler() + 1);
    } else if (header.kind() == FrameKind::delivered) {
        const auto& [dest, size] = *reinterpret_cast<const Delivery*>(body);
        run_handler(job_.segments.address_of(dest), size);
    } else if (header.kind() != FrameKind::probe) {
        std::vector<std::byte>& payload = parts_[{pe, ring}];
        payload.insert(payload.end(), body, body + header.body_size());
        if (header.kind() == FrameKind::part) return;
        run_handler(payload.data(), payload.size());
        parts_.erase({pe, ring});
    } else if (ring == RingKind::requests) {
        send(pe, RingKind::replies, Outgoing{{FrameKind::probe, knows_of_relays_ ? 1U : 0U, 0, 0}});
        must_ask_again_ = true;
    } else {
        if (header.handler() != 0) knows_of_relays_ = true;
        --probes_out_;
    }
}

// One that is dropped costs only time, as its first PE sends more.
void Messages::pass_on_blocked(std::uint64_t first_pe, std::size_t hops) {
    const int pe = backlog(RingKind::requests).main_target();
    if (hops < static_cast<std::size_t>(job_.self.n_pes) && can_reply_to(pe))
        send(pe, RingKind::replies, Outgoing{{FrameKind::blocked, hops, 1, 0}, &first_pe});
}

}  // namespace isomer::runtime
