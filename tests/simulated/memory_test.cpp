// What a link that pins pages is asked to register.
#include "tests/simulated/job.hpp"
#include "tests/unit/catch.hpp"

namespace isomer::simulated {
namespace {

std::size_t pinned_by(Job& job, int pe) {
    return job.with_wires([&](Wires& wires) { return wires.pinned_by(pe); });
}

}  // namespace

TEST_CASE("a growing heap pins each page once") {
    Job job({}, Mode::native);
    const std::size_t before = pinned_by(job, 0);
    for (std::size_t step = 1; step <= 16; ++step) REQUIRE(job.grow(step * MiB - 64) == 2);
    CHECK(pinned_by(job, 0) - before == 16 * MiB);
}

TEST_CASE("what one PE cannot pin, none keeps, and a smaller step still works") {
    Job job({}, Mode::native);
    const std::size_t before = pinned_by(job, 0);
    job.with_wires([&](Wires& wires) {
        wires.refuses = [before](int pe, std::size_t pinned) {
            return pe == 1 && pinned > before + 32 * MiB;
        };
    });
    CHECK(job.grow(48 * MiB) == 0);
    CHECK(pinned_by(job, 0) == before);

    REQUIRE(job.grow(MiB) == 2);
    spml::Route route = job.route(0);
    const std::uint64_t value = 7;
    route.put(job.at(1, MiB - 8), &value, 8);
    route.quiet();
    CHECK(job.word(1, MiB - 8) == value);
}

TEST_CASE("keys come from peers, not the launcher, and go with their segment") {
    Job job({}, GENERATE(Mode::native, Mode::device_atomics));
    const std::size_t published = job.published();
    const std::size_t pinned = pinned_by(job, 1);
    job.grow(MiB);
    job.grow(2 * MiB);
    spml::Route route = job.route(0);
    for (const std::uint64_t value : {7, 8}) {
        const std::array words = {value, value};
        route.put(job.at(1, MiB - 8), words.data(), sizeof words);
        route.quiet();
        CHECK((job.word(1, MiB - 8) == value && job.word(1, MiB) == value));
        job.register_afresh();
    }
    CHECK(pinned_by(job, 1) == pinned + 2 * MiB);
    CHECK(job.published() == published);
}

TEST_CASE("a source may be read-only, in whole or in part") {
    const std::size_t page = memheap::page_size();
    const memheap::Mapping source(nullptr, MiB, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS);
    std::memset(source.start(), 7, MiB);
    const spml::Bytes read_only = GENERATE(true, false) ? spml::Bytes(source.start(), MiB)
                                                        : spml::Bytes(source.start() + page, page);
    REQUIRE(mprotect(const_cast<std::byte*>(read_only.data()), read_only.size(), PROT_READ) == 0);

    Job job({}, GENERATE(Mode::packed, Mode::native));
    job.grow(3 * MiB);
    job.with_wires([&](Wires& wires) { wires.read_only = read_only; });
    spml::Route route = job.route(0);
    for (const std::size_t size : {std::size_t{8}, 20 * KiB, MiB}) {
        route.put(job.at(1, 0), source.start(), size);
        route.put_signal(job.at(1, MiB), source.start(), size, job.at(1, 2 * MiB).location,
                         {spml::AtomicOp::add, 8, 1});
        route.quiet();
        CHECK(std::memcmp(job.memory(1), source.start(), size) == 0);
        CHECK(std::memcmp(job.memory(1, MiB), source.start(), size) == 0);
    }
}

}  // namespace isomer::simulated
