// Operations as records in a stream, for links that would only emulate RMA one message at a time.
//
// The first few writes after a pause leave at once, so latency does not suffer. Later ones fill
// a packet, which leaves when it is full, when the program waits for anything, or at the progress
// thread's next tick.
#pragma once

#include <unordered_map>
#include <vector>

#include "spml/net/port.hpp"
#include "spml/transport.hpp"

namespace isomer::spml::net {

class PackedChannel final : public Channel {
public:
    PackedChannel(std::shared_ptr<Port> port, ChannelUse use)
        : share_(std::move(port)), port_(*share_), use_(use) {}

    void put(Target dest, const void* source, std::size_t size, Completion completion) override;
    void get(void* dest, Target source, std::size_t size, Completion completion) override;
    void put_strided(Target dest, const void* source, const Strided& shape) override;
    void get_strided(void* dest, Target source, const Strided& shape) override;
    void atomic(Target dest, const Atomic& atomic, void* fetched, Completion completion) override;
    void put_signal(Target dest, const void* source, std::size_t size, Location signal,
                    const Atomic& update, Completion completion) override;
    void put_to_queue(Target dest, const void* source, std::size_t size,
                      const QueueNotice& notice) override;
    // A stream is applied in order.
    void fence() override {}
    void quiet() override;
    void quiet(int pe) override;
    void quiet_ahead_of(int pe) override;
    void expect_quiet() override;
    void set_batching(bool batching) override;

    // The port that this thread last left a packet open in, for it to poll when it waits.
    static inline thread_local Port* holding_port = nullptr;

private:
    std::byte* append(Stream& stream, std::size_t size);
    void make_room(Stream& stream);
    void append_put(Stream& stream, Location dest, const void* source, std::size_t size);
    void append_atomic(Stream& stream, Location dest, const Atomic& atomic, void* fetched);
    void append_get(Stream& stream, void* dest, Location source, std::size_t size);
    void bound_replies(Stream& stream);
    void finish_write(Stream& stream, Completion completion, bool send_now = false);
    void finish_request(Stream& stream, Completion completion);
    void dispatch(Stream& stream, bool send_now, bool answer_now);
    void finish_all_but(const Stream* spared);
    void request_answer(Stream& stream, std::uint64_t position);

    std::shared_ptr<Port> share_;  // Counts the port's users.
    Port& port_;
    ChannelUse use_;
    bool batching_ = false;
    bool batching_until_quiet_ = false;

    // For each stream that this channel has used, the position that a quiet must see acknowledged.
    struct Mark {
        std::uint64_t position = 0;
        bool listed = false;
    };
    using Marks = std::unordered_map<Stream*, Mark>;
    void mark(Stream& stream);
    Marks marks_;
    Marks::value_type* last_mark_ = nullptr;
    std::vector<Marks::value_type*> unfinished_;
    unsigned quiets_waiting_ = 0;  // The list only shrinks when no thread is walking it.
};

}  // namespace isomer::spml::net
