// Operations as records in a stream, for links that would only emulate RMA one message at a time.
//
// The first few writes after a pause leave at once, so latency does not suffer. Later ones fill
// a packet, which leaves when it is full, when the program waits for anything, or at the progress
// thread's next tick. Small ones of one sort get there through a lane.
//
// In a job that gathers by host, those for a channel's later peers go to their gateways. The first
// operation that cannot waits for them, and from then on that peer has a stream of its own.
#pragma once

#include "spml/net/lanes.hpp"
#include "spml/net/port.hpp"
#include "spml/transport.hpp"

namespace isomer::spml::net {

class PackedChannel final : public Channel {
public:
    PackedChannel(std::shared_ptr<Port> port, ChannelUse use);
    ~PackedChannel() override;

    void put(Target dest, const void* source, std::size_t size, Completion completion) override;
    void get(void* dest, Target source, std::size_t size, Completion completion) override;
    void put_strided(Target dest, const void* source, const Strided& shape) override;
    void get_strided(void* dest, Target source, const Strided& shape) override;
    void atomic(Target dest, const Atomic& atomic, void* fetched, Completion completion) override;
    void put_signal(Target dest, const void* source, std::size_t size, Signals signals,
                    Completion completion) override;
    const isomer_lanes* lanes() const override { return &lanes_; }
    // A stream is applied in order, except for records that say they need not be.
    void fence() override { streams().fences.fetch_add(1, std::memory_order_relaxed); }
    void quiet(Scope scope) override;
    void batch(int change) override;

    bool is_batching() const { return batches_.load(std::memory_order_relaxed) > 0; }
    bool has_unfinished();
    // With the port locked: makes the stream up to `position` this channel's to complete.
    void adopt(PacketStream& stream, std::uint64_t position);

    // The port that this thread last left a packet open in, for it to poll when it waits.
    static inline thread_local Port* holding_port = nullptr;

private:
    enum class Peer : std::uint8_t { unused, gathered, leaving_gateway, direct };

    PacketStreams& streams() { return port_.streams(); }
    Outbox& outbox() { return streams().outbox(); }

    int gateway_of(int pe) const { return port_.shared().gateways->of(pe); }
    bool gathers(int pe, Location location);
    void go_direct(int pe);
    PacketStream& stream_to(int pe);
    bool join_run(Target target, const SmallOperation& operation);

    bool follows_no_fence(PacketStream& stream);
    std::byte* append(PacketStream& stream, std::size_t size);
    void make_room(PacketStream& stream);
    void await_room(PacketStream& stream);
    void append_copy(PacketStream& stream, Location dest, const void* source, std::size_t size);
    void append_bulk(PacketStream& stream, Location dest, const void* source, std::size_t size);
    void append_get(PacketStream& stream, void* dest, Location source, std::size_t size);
    std::byte* append_request(PacketStream& stream, std::size_t size, void* dest,
                              const Strided& shape);
    void await_window(PacketStream& stream);
    void finish_write(PacketStream& stream, bool awaits_source, bool send_now = false);
    void finish_request(PacketStream& stream, Completion completion);
    bool holds_back(const PacketStream& stream);
    void dispatch(PacketStream& stream, bool send_now, bool answer_now);

    std::shared_ptr<Port> shared_port_;  // Counts the port's users.
    Port& port_;

    ChannelUse use_;
    std::size_t bulk_piece_;
    std::atomic<int> batches_ = 0;
    Marks<PacketStream> marks_;
    Lanes lanes_;
    std::vector<Peer> peers_;  // Empty unless the channel gathers.
    std::map<int, std::uint64_t>
        departures_;  // Where each that leaves ended in its gateway's stream.
    std::size_t direct_peers_ = 0;
};

}  // namespace isomer::spml::net
