// Prints the settings table as a manual: settings_page man|markdown
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

#include "base/settings.hpp"

namespace isomer {
namespace {

constexpr std::string_view introduction =
    R"(Settings are environment variables, read when the library starts. None is needed. Give every PE
the same values: export them before oshrun, or use its -x option. oshinfo prints the current ones.
Letter case and surrounding space in a value do not matter. A bad value stops the job at start-up,
and a name that is nearly one of these gets a warning. Variables of UCX and libfabric (UCX_*, FI_*)
apply as usual.
)";

std::string meaning_of(const Setting& setting) {
    if (setting.old_name.empty()) return std::string(setting.help);
    return fmt::format("{} Also read as {}.", setting.help, setting.old_name);
}

std::string_view default_of(const Setting& setting) {
    return setting.default_value.empty() ? "none" : setting.default_value;
}

void print_markdown() {
    fmt::print(
        "<!-- Generated from src/base/settings.cpp: see contributing.md. -->\n"
        "# Settings\n\n{}\n| Variable | Meaning | Values | Default |\n|---|---|---|---|\n",
        introduction);
    for (const Setting& setting : setting_table()) {
        fmt::print("| `{}` | {} | {} | {} |\n", setting.name, meaning_of(setting), setting.valid,
                   default_of(setting));
    }
}

void print_man() {
    fmt::print(R"(.TH ISOMER-SETTINGS 7 "" Isomer
.SH NAME
isomer-settings \- environment variables of the Isomer OpenSHMEM library
.SH DESCRIPTION
{}.SH SETTINGS
)",
               introduction);
    for (const Setting& setting : setting_table()) {
        fmt::print(".TP\n.B {}\n{}\nTakes {}; the default is {}.\n", setting.name,
                   meaning_of(setting), setting.valid, default_of(setting));
    }
    fmt::print(".SH SEE ALSO\n.BR oshinfo (1),\n.BR oshrun (1)\n");
}

}  // namespace
}  // namespace isomer

int main(int argc, char** argv) try {
    const std::string_view format = argc == 2 ? argv[1] : "";
    if (format == "man") {
        isomer::print_man();
    } else if (format == "markdown") {
        isomer::print_markdown();
    } else {
        throw std::invalid_argument("give one argument, man or markdown");
    }
    return EXIT_SUCCESS;
} catch (const std::exception& error) {
    std::fprintf(stderr, "settings_page: %s\n", error.what());
    return EXIT_FAILURE;
}
