#include <poll.h>
#include <rdma/fabric.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "tests/ofi/link_pair.hpp"

namespace isomer::spml {
namespace {

using strict::record;

void check_messages(LinkPair& pair) {
    for (const std::size_t size : {3UL, 64UL, 65UL, 2048UL, 2049UL, 40000UL, largest_message}) {
        const Contents message = noise(size);
        const std::byte* data = message.data();
        for (const MessageParts& parts :
             {MessageParts{{{data, size}}}, MessageParts{{{data, 1}, {data + 1, size - 1}}},
              MessageParts{{{data, 1}, {data + 1, size - 2}, {data + size - 1, 1}}}}) {
            pair.target.received.clear();
            pair.endpoint->send(parts, pair.pending);
            pair.progress_until(
                [&] { return pair.pending.count == 0 && !pair.target.received.empty(); });
            CHECK((pair.target.received == std::vector<Contents>{message}));
        }
    }
}

void check_puts_and_gets(LinkPair& pair) {
    for (const std::size_t size : {1UL, 64UL, 65UL, 8 * KiB, 8 * KiB + 1, MiB + 3}) {
        const Contents data = noise(size);
        const std::size_t offset = pair.memory.size() - size - size % 7;
        pair.remote->put(offset, data.data(), size, pair.pending);
        pair.quiet();
        CHECK((pair.at(offset, size) == data));

        Contents fetched(size);
        pair.remote->get(fetched.data(), offset, size, pair.pending);
        pair.progress_until([&] { return pair.pending.count == 0; });
        CHECK((fetched == data));
    }
}

template <class Word>
void check_atomics(LinkPair& pair) {
    constexpr std::size_t offset = 64;
    constexpr Word top = Word{1} << (8 * sizeof(Word) - 1);
    std::ranges::fill(pair.memory, std::byte{0});
    const auto apply = [&](AtomicOp op, Word operand, Word comparand = 0) {
        std::array<Word, 2> fetched = {99, 99};
        pair.remote->atomic(offset, {op, sizeof(Word), operand, comparand}, fetched.data(),
                            pair.pending);
        pair.progress_until([&] { return pair.pending.count == 0; });
        CHECK(fetched[1] == 99);
        return fetched[0];
    };
    CHECK(apply(AtomicOp::swap, top | 12) == 0);
    CHECK(apply(AtomicOp::bit_or, 5) == (top | 12));
    CHECK(apply(AtomicOp::bit_xor, top | 3) == (top | 13));
    CHECK(apply(AtomicOp::bit_and, 7) == 14);
    CHECK(apply(AtomicOp::compare_swap, 1, 5) == 6);
    CHECK(apply(AtomicOp::compare_swap, top, 6) == 6);
    pair.remote->atomic(offset, {AtomicOp::add, sizeof(Word), top + 2}, nullptr, pair.pending);
    pair.quiet();
    CHECK(apply(AtomicOp::add, 0) == 2);
    CHECK(pair.at(offset + sizeof(Word), 8) == Contents(8));
}

// Returns what the provider saw.
strict::Record check_everything(const strict::Demands& demands) {
    {
        LinkPair pair(demands);
        const std::size_t lasting = record.open_registrations;
        check_messages(pair);
        check_puts_and_gets(pair);
        check_atomics<std::uint32_t>(pair);
        check_atomics<std::uint64_t>(pair);
        CHECK(record.open_registrations == lasting);
    }
    CHECK(record.open_registrations == 0);
    CAPTURE(record.violations);
    CHECK(record.violations.empty());
    return std::exchange(record, {});
}

TEST_CASE("offset addressing, with our keys") { check_everything({}); }
TEST_CASE("virtual addressing") { check_everything({.mr_mode = FI_MR_VIRT_ADDR}); }
TEST_CASE("provider-chosen keys") { check_everything({.mr_mode = FI_MR_PROV_KEY}); }
TEST_CASE("memory bound to the endpoint") { check_everything({.mr_mode = FI_MR_ENDPOINT}); }
TEST_CASE("messages in one part only") { check_everything({.iov_limit = 1}); }

TEST_CASE("local registration") {
    CHECK(check_everything({.mr_mode = FI_MR_LOCAL}).descriptors_checked > 0);
}

TEST_CASE("every demand at once") {
    const strict::Record seen =
        check_everything({.mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
                                     FI_MR_PROV_KEY | FI_MR_ENDPOINT,
                          .max_msg_size = largest_message,
                          .iov_limit = 1,
                          .refuse_every = 2,
                          .wait_objects = false});
    CHECK(seen.refusals > 0);
}

TEST_CASE("transfers are split at the provider's maximum size") {
    constexpr std::size_t maximum = 300 * KiB;
    const auto [size, pieces] = GENERATE_COPY(table<std::size_t, std::size_t>(
        {{maximum, 1}, {maximum + 1, 2}, {3 * maximum, 3}, {3 * maximum + 100, 4}}));
    LinkPair pair({.max_msg_size = maximum});
    const Contents data = noise(size);
    Contents fetched(size);
    pair.remote->put(5, data.data(), size, pair.pending);
    pair.quiet();
    pair.remote->get(fetched.data(), 5, size, pair.pending);
    pair.quiet();
    CHECK((pair.at(5, size) == data && fetched == data));
    CHECK(record.writes == pieces);
    CHECK(record.reads == pieces);
}

TEST_CASE("small puts are injected, medium ones bounce from a bounded pool, large ones do not") {
    LinkPair pair;
    const Contents data = noise(64 * KiB);
    pair.remote->put(0, data.data(), 8, pair.pending);
    pair.quiet();
    CHECK(record.injected_writes == 1);

    Contents reused = noise(4 * KiB);
    pair.remote->put(0, reused.data(), reused.size(), pair.pending);
    CHECK(pair.pending.count == 0);
    std::ranges::fill(reused, std::byte{0});
    pair.quiet();
    CHECK((pair.at(0, 4 * KiB) == noise(4 * KiB)));

    pair.remote->put(0, data.data(), data.size(), pair.pending);
    CHECK(record.last_source == data.data());
    CHECK(pair.pending.count == 1);
    pair.quiet();

    std::set<const void*> sources;
    for (std::size_t i = 0; i < 200; ++i) {
        pair.remote->put(i * KiB, data.data(), KiB, pair.pending);
        sources.insert(record.last_source);
    }
    pair.quiet();
    CHECK(sources.erase(data.data()) == 1);
    CHECK(sources.size() == 64);
    CHECK(record.injected_writes == 1);
}

TEST_CASE("a flush waits for the target") {
    LinkPair pair;
    const Contents data = noise(8);
    pair.remote->put(0, data.data(), data.size(), pair.pending);
    pair.quiet();

    pair.remote->put(8, data.data(), data.size(), pair.pending);
    pair.endpoint->flush(pair.pending);
    for (int i = 0; i < 1000; ++i) pair.origin.worker->progress();
    CHECK(pair.pending.count == 1);
    pair.progress_until([&] { return pair.pending.count == 0; });
    CHECK(pair.at(8, 8) == data);
}

TEST_CASE("a flood is queued through -FI_EAGAIN, and nothing is lost") {
    constexpr std::size_t count = 1500;
    LinkPair pair({.refuse_every = 3});
    const Contents data = noise(count * 8);
    std::vector<MessageParts> messages(count);
    std::vector<Contents> expected;
    for (std::size_t i = 0; i < count; ++i) {
        const std::byte* word = &data[i * 8];
        messages[i][0] = {word, 8};
        expected.emplace_back(word, word + 8);
        pair.endpoint->send(messages[i], pair.pending);
        pair.remote->put(i * 8, word, 8, pair.pending);
    }
    CHECK(pair.origin.worker->arm() == -1);
    pair.quiet();
    pair.progress_until([&] { return pair.target.received.size() >= count; });
    CHECK(record.refusals >= count);
    CHECK((pair.at(0, data.size()) == data));
    CHECK(std::ranges::is_permutation(pair.target.received, expected));
}

TEST_CASE("an armed worker is woken by a message") {
    LinkPair pair;
    check_messages(pair);
    pollfd event = {-1, POLLIN, 0};
    pair.progress_until([&] {
        event.fd = pair.target.worker->arm();
        return event.fd >= 0 && poll(&event, 1, 0) == 0;
    });
    const Contents message = noise(8);
    const MessageParts parts = {{{message.data(), message.size()}}};
    pair.endpoint->send(parts, pair.pending);
    CHECK(poll(&event, 1, 30'000) == 1);
}

TEST_CASE("overlapping registrations serve a second worker") {
    LinkPair pair({.mr_mode = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ENDPOINT});
    const auto first_worker = std::exchange(pair.origin.worker, {});
    pair.origin.worker = pair.origin.link->open_worker(pair.origin);
    pair.endpoint = pair.origin.worker->connect(pair.target.worker->address());
    const auto small = pair.expose(4 * KiB);
    const auto grown = pair.expose(MiB);
    const Contents data = noise(100);
    small->put(0, data.data(), data.size(), pair.pending);
    grown->put(8 * KiB, data.data(), data.size(), pair.pending);
    pair.quiet();
    CHECK(pair.at(0, 100) == data);
    CHECK(pair.at(8 * KiB, 100) == data);
}

TEST_CASE("one job's keys do not tell another's") {
    const auto first_key = [] { return LinkPair().registrations[0]->key; };
    CHECK(first_key() != first_key());
}

TEST_CASE("a completion error names the PE, in the provider's own words") {
    LinkPair pair({.error_text = "remote access error 0x13"});
    Contents fetched(8);
    pair.expose(4 * KiB)->get(fetched.data(), 8 * KiB, fetched.size(), pair.pending);
    CHECK_THROWS_WITH(pair.quiet(), ContainsSubstring("a transfer with PE 1 failed") &&
                                        ContainsSubstring("says remote access error 0x13"));
}

TEST_CASE("with no usable provider, the message says what was asked for") {
    const strict::Demands demands =
        GENERATE(strict::Demands{.mr_mode = FI_MR_RAW}, strict::Demands{.max_msg_size = 8 * KiB});
    CHECK_THROWS_WITH(open_strict_link(demands, true),
                      ContainsSubstring("no provider within FI_PROVIDER=tcp") &&
                          ContainsSubstring("FI_EP_RDM") && ContainsSubstring("FI_ATOMIC") &&
                          ContainsSubstring("FI_DELIVERY_COMPLETE"));
    CHECK_THROWS_WITH(open_strict_link(demands, false), !ContainsSubstring("FI_ATOMIC"));
}

TEST_CASE("a GPU's memory is registered as such, and is never injected or copied by the CPU") {
    Contents gpu = noise(16);
    LinkPair pair({.gpu_memory = gpu});
    CHECK_NOTHROW(pair.target.link->register_gpu_memory(gpu, strict::the_gpu));
    pair.remote->put(0, {gpu.data(), strict::the_gpu}, 8, pair.pending);
    pair.quiet();
    CHECK(std::exchange(record.descriptors_checked, 0) > 0);  // It retries while tcp connects.
    pair.remote->get({gpu.data() + 8, strict::the_gpu}, 0, 8, pair.pending);
    pair.quiet();
    CHECK(std::memcmp(gpu.data(), gpu.data() + 8, 8) == 0);
    CHECK((record.last_source == gpu.data() && record.injected_writes == 0));
    CHECK(record.descriptors_checked > 0);
    CHECK(record.violations.empty());
}

TEST_CASE("a provider without FI_HMEM refuses a GPU's memory") {
    const Contents gpu(16);
    const auto link = open_strict_link({}, false);
    strict::demands.gpu_memory = gpu;
    CHECK_THROWS_WITH(link->register_gpu_memory(gpu, strict::the_gpu),
                      ContainsSubstring("does not offer FI_HMEM"));
}

TEST_CASE("a provider that cannot do without CUDA calls refuses a GPU's memory") {
    const Contents gpu(16);
    const auto link = open_strict_link({.gpu_memory = gpu, .needs_cuda_calls = true}, false);
    CHECK_THROWS_WITH(link->register_gpu_memory(gpu, strict::the_gpu),
                      ContainsSubstring("without calling CUDA"));
}

TEST_CASE("a peer on another provider is refused by name") {
    LinkPair pair;
    CHECK_THROWS_WITH(pair.origin.worker->connect("cxi 1234"),
                      ContainsSubstring("another uses cxi"));
}

TEST_CASE("a job on one host is on loopback, and leaves atomics to the CPU unless asked") {
    const auto link = open_strict_link({}, false);
    CHECK_THAT(link->description(), ContainsSubstring("tcp") && ContainsSubstring("on lo)"));
    CHECK_FALSE(link->traits().offloads_rma);
    CHECK_FALSE(link->traits().has_atomics);
    CHECK(open_strict_link({}, true)->traits().has_atomics);
}

}  // namespace
}  // namespace isomer::spml
