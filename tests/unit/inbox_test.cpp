#include "spml/net/inbox.hpp"

#include <algorithm>
#include <random>

#include "catch.hpp"

using namespace isomer;
using namespace isomer::spml;
using namespace isomer::spml::net;

namespace {

constexpr std::size_t heap_size = 64 * KiB;

Location heap_at(std::size_t offset) { return {0, offset}; }

// One PE's receiving end, and hand-made packets for it.
class Receiving {
public:
    Receiving() { segments_.heap().commit(heap_size); }

    template <class... Parts>
    std::vector<std::byte> packet(const Parts&... parts) {
        std::vector<std::byte> bytes(sizeof(PacketHeader) + (sizeof parts + ...));
        std::byte* at = write(bytes.data(), PacketHeader{1, 0, 0, 0, position_, 0});
        ((at = write(at, parts)), ...);
        position_ += bytes.size() - sizeof(PacketHeader);
        return bytes;
    }
    void deliver(Bytes message) { inbox_.accept(stream, message); }
    std::uint64_t word(std::size_t offset) const {
        return Reader({segments_.address_of(heap_at(offset)), 8}).read<std::uint64_t>();
    }

    PacketStream stream;

private:
    memheap::SegmentTable segments_{memheap::StaticData::instance(),
                                    {memheap::StaticData::instance().size(), 64 * KiB, 2 * MiB},
                                    0,
                                    2};
    Outbox outbox_{0, 0};
    Inbox inbox_{segments_, outbox_, [](Location) { return "key"; }, [] {}};
    std::uint64_t position_ = 0;
};

Record record(RecordKind kind, std::uint32_t size, Location location, AtomicOp op = AtomicOp::add) {
    return {.kind = kind, .op = op, .size = size, .location = location};
}

}  // namespace

TEST_CASE_METHOD(Receiving, "packets take effect in the order sent, however they arrive") {
    constexpr std::uint64_t count = 50;
    std::vector<std::vector<std::byte>> packets;
    for (std::uint64_t turn = 0; turn < count; ++turn) {
        // Each swap succeeds only straight after the one before it.
        packets.push_back(packet(record(RecordKind::atomic, 8, heap_at(0), AtomicOp::compare_swap),
                                 turn + 1, turn));
    }
    std::shuffle(packets.begin(), packets.end(), std::mt19937(GENERATE(1, 2, 3)));
    for (const auto& message : packets) deliver(message);
    CHECK(word(0) == count);
    CHECK(stream.early.empty());
}

TEST_CASE_METHOD(Receiving, "the heap's last word can be written") {
    deliver(packet(record(RecordKind::put, 8, heap_at(heap_size - 8)), std::uint64_t{7}));
    CHECK(word(heap_size - 8) == 7);
}

TEST_CASE_METHOD(Receiving, "a malformed record is refused before it touches memory") {
    constexpr std::uint64_t data = 7;
    const auto refused = [&](const char* reason, const auto&... parts) {
        CHECK_THROWS_WITH(deliver(packet(parts...)), ContainsSubstring(reason));
        CHECK((word(0) == 0 && word(heap_size - 8) == 0));
    };
    SECTION("past the committed heap") {
        refused("outside", record(RecordKind::put, 8, heap_at(heap_size - 4)), data);
    }
    SECTION("in no segment") { refused("outside", record(RecordKind::get, 8, {200, 0})); }
    SECTION("shorter than it says") {
        refused("early", record(RecordKind::put, 9, heap_at(0)), data);
    }
    SECTION("of no kind") { refused("unknown", record(static_cast<RecordKind>(99), 0, {})); }
    SECTION("an oversized get") { refused("at once", record(RecordKind::get, ~0U, heap_at(0))); }
    SECTION("a misaligned atomic") {
        refused("alignment", record(RecordKind::atomic, 8, heap_at(4)), data);
    }
    SECTION("an atomic of no width") {
        refused("width", record(RecordKind::atomic, 0, heap_at(0)), data);
    }
    SECTION("a stride past the end") {
        refused("outside", record(RecordKind::put_strided, 8, heap_at(0)), Stride{2, heap_size},
                data, data);
    }
    SECTION("a stride before the start") {
        refused("stride", record(RecordKind::put_strided, 8, heap_at(0)), Stride{2, -8}, data,
                data);
    }
    SECTION("a stride that overflows") {
        refused("stride", record(RecordKind::get_strided, 8, heap_at(0)), Stride{5, INT64_MAX / 2});
    }
    const Record run = record(RecordKind::run, 8, heap_at(0));
    const Run two_adds = {RecordKind::atomic, 0, 2, 0, data};
    SECTION("a run that ends outside") {
        refused("outside", run, two_adds, 0U, unsigned{heap_size});
    }
    SECTION("a run with a misaligned atomic") { refused("misaligned", run, two_adds, 0U, 12U); }
    SECTION("a run shorter than it says") { refused("early", run, two_adds, 0U); }
    SECTION("a run for a PE that is no neighbour") {
        refused("no neighbour", run, Run{RecordKind::atomic, 0, 2, 1, data}, 0U, 0U, 0U,
                GENERATE(1U, 2U, ~0U));
    }
    SECTION("a run of puts without data") {
        refused("bad run", run, Run{RecordKind::put, 0, 1, 0, 0}, 0U);
    }
    SECTION("an answer to nothing") {
        refused("no request", record(RecordKind::reply, 8, {}), data);
    }
}

TEST_CASE("packets shrink while many peers are in use, and grow back") {
    struct Sink final : Endpoint {
        void send(const MessageParts& /*parts*/, Pending& /*pending*/) override {}
        std::unique_ptr<RemoteSegment> unpack(std::string_view /*key*/) override { return {}; }
        void flush(Pending& /*pending*/) override {}
    } sink;
    Outbox outbox(0, 0);
    std::vector<PacketStream> streams(10'000);
    const auto last_capacity = [&](std::size_t peers, std::size_t record_size = 24) {
        for (PacketStream& stream : std::span(streams).first(peers))
            outbox.append(stream, record_size);
        const std::size_t capacity = streams[peers - 1].open->capacity;
        outbox.seal_all();
        outbox.transmit([&](PacketStream&) -> Endpoint& { return sink; }, "");
        return capacity / KiB;
    };
    for (PacketStream& stream : std::span(streams).first(300))
        outbox.send_bare(stream, RecordKind::nothing);
    CHECK(last_capacity(48) == 32);
    CHECK(last_capacity(1000) == 16);
    CHECK(last_capacity(10'000) == 1);
    CHECK(last_capacity(1, copy_limit) == copy_limit / KiB);
    for (int round = 0; round < 100; ++round) last_capacity(48);
    CHECK(last_capacity(48) == 32);
    CHECK(outbox.idle());
}

TEST_CASE_METHOD(Receiving, "a repeated packet is refused") {
    const auto message = packet(record(RecordKind::atomic, 8, heap_at(0)), std::uint64_t{1});
    deliver(message);
    CHECK_THROWS_WITH(deliver(message), ContainsSubstring("twice"));
    CHECK(word(0) == 1);
}
