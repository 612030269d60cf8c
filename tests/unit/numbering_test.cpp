#include "core/numbering.hpp"

#include <algorithm>
#include <climits>
#include <random>

#include "catch.hpp"

using isomer::core::Numbering;
using isomer::core::Triplet;

TEST_CASE("a triplet fits only if its members are distinct and in range") {
    CHECK(Triplet{3, -1, 4}.fits(4));
    CHECK(Triplet{2, 0, 1}.fits(4));
    CHECK_FALSE(Triplet{2, 0, 2}.fits(4));
    CHECK_FALSE(Triplet{3, 3, 3}.fits(8));
    CHECK_FALSE(Triplet{0, 1, 0}.fits(4));
    CHECK_FALSE(Triplet{0, 1, INT_MIN}.fits(4));
    CHECK_FALSE(Triplet{0, INT_MIN, 3}.fits(4));
}

TEST_CASE("nested subsets agree with explicit lists") {
    std::mt19937 random(GENERATE(1, 2));
    constexpr int world = 40;
    for (int trial = 0; trial < 200; ++trial) {
        std::vector<int> pes = {0};
        for (int pe = 1; pe < world; ++pe) {
            if (trial % 2 == 0 || random() % 3 != 0) pes.push_back(pe);
        }
        Numbering team = Numbering::of(pes);
        while (pes.size() > 1) {
            const int size = static_cast<int>(pes.size());
            const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
            const Triplet ranks = {below(size), below(7) - 3, 1 + below(size)};
            if (!ranks.fits(size)) continue;
            std::vector<int> chosen(ranks.size);
            for (int i = 0; i < ranks.size; ++i) chosen[i] = pes[ranks.start + i * ranks.stride];
            pes = chosen;
            team = team.subset(ranks);

            REQUIRE(team.size() == std::ssize(pes));
            for (int pe = 0; pe < world; ++pe) {
                const auto found = std::ranges::find(pes, pe);
                REQUIRE(team.rank_of(pe) == (found == pes.end() ? -1 : found - pes.begin()));
                if (found != pes.end()) REQUIRE(team.pe(team.rank_of(pe)) == pe);
            }
        }
    }
}
