// Work that must finish, or must not be waited for. A failure here is usually a hang.
#include "tests/simulated/job.hpp"
#include "tests/unit/catch.hpp"

namespace isomer::simulated {

using namespace std::chrono_literals;
using spml::AtomicOp;
using spml::Completion;

namespace {

void stop(Job& job, int pe) {
    job.with_wires(
        [&](Wires& wires) { wires.is_stopped = [pe](int other) { return other == pe; }; });
}
void resume(Job& job) { stop(job, -1); }

// Repeats `work` on a context of `pe`'s while it lives.
std::jthread streaming(Job& job, int pe, std::function<void(spml::Route&)> work) {
    return std::jthread([&job, pe, work = std::move(work)](const std::stop_token& stopping) {
        spml::Route route = job.route(pe);
        while (!stopping.stop_requested()) work(route);
        route.quiet();
    });
}

}  // namespace

TEST_CASE("native puts and gets complete while the target is stopped") {
    Job job({}, Mode::native);
    job.grow(MiB);
    spml::Route route = job.route(0);
    const std::uint64_t value = 7;
    std::uint64_t found = 0;
    route.get(&found, job.at(1, 0), 8);  // The first use asks for the key.
    stop(job, 1);
    route.put(job.at(1, 0), &value, 8);
    route.quiet();
    route.get(&found, job.at(1, 0), 8);
    CHECK(found == value);
    resume(job);
}

TEST_CASE("a non-blocking put with a signal returns before anything has moved") {
    Job job({}, GENERATE(Mode::native, Mode::device_atomics));
    job.grow(3 * MiB);
    stop(job, 0);
    spml::Route route = job.route(0);
    for (const std::size_t size : {std::size_t{8}, KiB, MiB}) {
        route.put_signal(job.at(1, MiB + size), job.memory(0), size, job.at(1, 0).location,
                         {AtomicOp::add, 8, 1}, Completion::at_quiet);
    }
    CHECK(job.word(1, 0) == 0);
    resume(job);
    route.quiet();
    CHECK(job.word(1, 0) == 3);
}

TEST_CASE("a flood of atomics leaves little with the link") {
    Job job({}, GENERATE(Mode::native, Mode::device_atomics));
    job.grow(MiB);
    spml::Route route = job.route(0);
    constexpr std::uint64_t count = 20'000;
    for (std::uint64_t i = 0; i < count; ++i) route.atomic(job.at(1, 0), {AtomicOp::add, 8, 1});
    route.quiet();
    CHECK(job.word(1, 0) == count);
    CHECK(job.with_wires([](Wires& wires) { return wires.most_unfinished; }) <= 520);
}

TEST_CASE("puts and quiets finish while others stream over a slow link") {
    Conduct conduct = {.bytes_per_second = 200 * MiB};
    conduct.traits.pins_pages = false;
    Job job(conduct, GENERATE(Mode::packed, Mode::native));
    job.grow(4 * MiB);
    std::atomic<int> started = 0;
    std::jthread rival;
    SECTION("the target, with gets") {
        rival = streaming(job, 1, [&](spml::Route& route) {
            route.get(job.memory(1, 2 * MiB), job.at(0, MiB), MiB, Completion::at_quiet);
            ++started;
        });
    }
    SECTION("another thread, with puts") {
        rival = streaming(job, 0, [&](spml::Route& route) {
            route.put(job.at(1, 2 * MiB), job.memory(0, MiB), 4 * KiB, Completion::at_quiet);
            ++started;
        });
    }
    spin_until([&] { return started >= 4; });
    spml::Route route = job.route(0);
    std::vector<std::uint64_t> data(MiB / 8);
    for (std::uint64_t round = 1; round <= 4; ++round) {
        data.back() = round;
        route.put(job.at(1, 0), data.data(), MiB);
        route.quiet();
        CHECK(job.word(1, MiB - 8) == round);
    }
}

// The job would end with "has not answered".
TEST_CASE("a transfer may outlast the link timeout", "[real_time]") {
    Job job({.bytes_per_second = 32 * MiB}, Mode::native, {0, 1}, 2, 1s);
    job.grow(Job::reserve);
    for (const int pe : {0, 1}) std::memset(job.memory(pe), 0, 48 * MiB);  // Faults take time too.
    spml::Route route = job.route(0);
    route.atomic(job.at(1, 0), {AtomicOp::set, 8, 1});  // The target now watches the link too.
    route.quiet();
    job.memory(0, 48 * MiB - 8)[0] = std::byte{7};
    route.put(job.at(1, 0), job.memory(0), 48 * MiB);
    route.quiet();
    CHECK(job.word(1, 48 * MiB - 8) == 7);
}

}  // namespace isomer::simulated
