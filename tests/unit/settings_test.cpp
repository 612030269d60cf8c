#include "base/settings.hpp"

#include <array>
#include <map>

#include "base/cpu.hpp"
#include "base/text.hpp"
#include "catch.hpp"

using namespace isomer;
using namespace std::chrono_literals;

namespace {

Settings with(const std::map<std::string, std::string>& variables) {
    return read_settings([&](const char* name) {
        const auto found = variables.find(name);
        return found != variables.end() ? found->second.c_str() : nullptr;
    });
}

}  // namespace

TEST_CASE("sizes are read as people type them") {
    CHECK(parse_size("4096") == 4096U);
    CHECK(parse_size("2G") == 2 * GiB);
    CHECK(parse_size(" 2g\r\n") == 2 * GiB);
    CHECK(parse_size("2 GiB") == 2 * GiB);
    CHECK(parse_size("3.1M") == 3250586U);
    CHECK(parse_size(".5m") == 512 * KiB);
    CHECK(parse_size("20kk") == 20 * KiB);
    CHECK(parse_size("1T") == 1024 * GiB);
    for (const char* bad : {"", "G", "-1", "-0", "1,5G", "2x", "nan", "inf", "1e30", "9999999T"}) {
        CAPTURE(bad);
        CHECK_FALSE(parse_size(bad));
    }
}

TEST_CASE("times are read as people type them") {
    CHECK(parse_duration("30") == 30s);
    CHECK(parse_duration("1.5S") == 1500ms);
    CHECK(parse_duration("250 ms") == 250ms);
    CHECK(parse_duration("2m") == 2min);
    CHECK_FALSE(parse_duration("soon"));
    CHECK_FALSE(parse_duration("1e300"));
}

TEST_CASE("sizes and lists of PEs are written briefly") {
    CHECK(format_size(512) == "512 B");
    CHECK(format_size(3 * MiB / 2) == "1.5 MiB");
    CHECK(format_pes(std::array{3}) == "PE 3");
    CHECK(format_pes(std::array{0, 1, 2, 5, 7, 8}) == "PEs 0-2, 5, 7-8");
}

TEST_CASE("nothing needs setting") {
    const Settings settings = with({});
    CHECK(settings.shortcut);
    CHECK(settings.inline_path);
    CHECK_FALSE(settings.symmetric_size);
    CHECK_FALSE((settings.check || settings.shake.enabled || settings.debug));
    CHECK(settings.link_timeout == 60s);
}

TEST_CASE("settings ignore letter case and stray space") {
    const Settings settings = with({{"SHMEM_SHORTCUT", "OFF\r"},
                                    {"SHMEM_SPML", " Ofi "},
                                    {"SHMEM_SHAKE", "0"},
                                    {"SHMEM_LINK_TIMEOUT", "Off"},
                                    {"SHMEM_CHECK", ""},
                                    {"SHMEM_DEBUG", ""}});
    CHECK_FALSE(settings.shortcut);
    CHECK(settings.spml == Spml::ofi);
    CHECK(settings.shake.seed == 0U);
    CHECK(settings.link_timeout == 0s);
    CHECK_FALSE(settings.check);
    CHECK(settings.debug);
}

TEST_CASE("an SMA_ name is read only when the SHMEM_ one is unset") {
    CHECK(with({{"SMA_SYMMETRIC_SIZE", "1m"}}).symmetric_size == MiB);
    CHECK(with({{"SMA_SYMMETRIC_SIZE", "1m"}, {"SHMEM_SYMMETRIC_SIZE", "1k"}}).symmetric_size ==
          KiB);
}

TEST_CASE("a bad setting is named, with its value on one line and what is valid") {
    CHECK_THROWS_WITH(with({{"SHMEM_SHORTCUT", "a\nb"}}),
                      R"(SHMEM_SHORTCUT="a\nb" is not valid: use on or off)");
    CHECK_THROWS_WITH(with({{"SMA_SYMMETRIC_SIZE", "lots"}}),
                      ContainsSubstring("SMA_SYMMETRIC_SIZE"));
}

TEST_CASE("only near misses of our own names get a suggestion") {
    const std::array<const char*, 6> entries = {"SHMEM_SYMETRIC_SIZE=1G", "shmem_check=on",
                                                "SHMEM_OFI_PROVIDER=tcp", "SHMEM_CHECK=on",
                                                "SHMEM_CC=gcc",           nullptr};
    const std::vector<std::string> warnings = misspelt_settings(entries.data());
    REQUIRE(warnings.size() == 2);
    CHECK_THAT(warnings[0], ContainsSubstring("did you mean SHMEM_SYMMETRIC_SIZE?"));
    CHECK_THAT(warnings[1], ContainsSubstring("did you mean SHMEM_CHECK?"));
}
