#include "runtime/messages/rings.hpp"

#include "tests/simulated/job.hpp"
#include "tests/unit/catch.hpp"

namespace isomer::simulated {

TEST_CASE("PEs that share a doorbell's bit are both heard, in order") {
    using runtime::RingKind;
    using runtime::Rings;
    constexpr int n_pes = 600;
    constexpr std::uint64_t frames = 9000;  // Several times what a ring holds.
    const std::vector<int> pes = {0, 1, 513};
    Job job({}, GENERATE(Mode::packed, Mode::native), pes, n_pes);
    REQUIRE(job.grow(runtime::RingLayout(n_pes).size()) == 3);
    std::map<int, Rings> rings;
    for (const int pe : pes) rings.try_emplace(pe, job.paths(pe), n_pes, job.at(pe, 0).location);

    std::map<int, std::uint64_t> written = {{1, 0}, {513, 0}};
    std::map<int, std::uint64_t> read;
    spin_until([&] {
        for (auto& [pe, count] : written) {
            isomer_cursor& cursor = rings.at(pe).cursor(0, RingKind::requests);
            for (; count < frames; ++count) {
                if (!isomer_has_room(&cursor, 8) && !rings.at(pe).open(0, RingKind::requests, 8))
                    break;
                const std::uint64_t content = count + pe;
                Rings::append(cursor, 8,
                              [&](std::byte* frame) { std::memcpy(frame, &content, 8); });
            }
        }
        rings.at(0).for_each_active_writer([&](int pe) {
            rings.at(0).read(pe, RingKind::requests, [&](std::byte* frame, auto /*end*/) {
                REQUIRE(*reinterpret_cast<std::uint64_t*>(frame) == read[pe]++ + pe);
                return frame + sizeof(std::uint64_t);
            });
            return true;
        });
        return read[1] == frames && read[513] == frames;
    });
    CHECK(read.size() == 2);
    for (auto& [pe, ring] : rings) ring.route().quiet();
}

}  // namespace isomer::simulated
