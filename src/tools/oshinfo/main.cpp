#include <isomer/types.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "tools/common/command.hpp"
#include "tools/oshinfo/sections.hpp"

namespace isomer::oshinfo {
namespace {

constexpr int status_bad_input = 2;

constexpr std::string_view usage =
    R"(Describes this install of Isomer, this host, and the settings in the environment.
Usage: oshinfo [OPTION...]

Options (without any, everything is printed):
  --transports   The transports, and the devices that each finds
  --topology     The cores and memory that a job started here may use
  --settings     Every setting, with its value and meaning
  -V,--version   The version
  -h,--help      This text
)";

struct Section {
    std::string_view option;
    std::string_view heading;
    std::function<std::string()> describe;
};

void report(const Words& options) {
    const Layout layout = find_layout(std::filesystem::read_symlink("/proc/self/exe"));
    const std::string title = fmt::format("Isomer {}, OpenSHMEM {}.{}", ISOMER_VERSION,
                                          SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
    const std::vector<Section> sections = {
        {"--transports", "Transports", [&] { return describe_transports(layout); }},
        {"--topology", "Topology", describe_topology},
        {"--settings", "Settings", [] { return describe_settings(); }},
    };
    for (const std::string& option : options) {
        if (option == "-h" || option == "--help") return print_output(usage);
        if (option == "-V" || option == "--version") return print_output(title + "\n");
        if (std::ranges::find(sections, option, &Section::option) == sections.end()) {
            fail("unknown option {}: oshinfo --help lists the options", quote(option));
        }
    }

    Words parts;
    if (options.empty()) parts.push_back(title + "\n" + describe_install(layout));
    for (const auto& [option, heading, describe] : sections) {
        if (!options.empty() && std::ranges::find(options, option) == options.end()) continue;
        parts.push_back(fmt::format("{}\n{}", heading, describe()));
    }
    print_output(join(parts, '\n'));

    // Last, where they are seen.
    for (const std::string& warning : misspelt_settings(environ)) {
        fmt::print(stderr, "oshinfo: {}\n", warning);
    }
    read_settings();
}

}  // namespace
}  // namespace isomer::oshinfo

int main(int argc, char** argv) try {
    isomer::oshinfo::report({argv + 1, argv + argc});
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::fprintf(stderr, "oshinfo: %s\n", error.what());
    return isomer::oshinfo::status_bad_input;
}
