// The command line, checked and in typed form.
#pragma once

#include <chrono>
#include <optional>

#include "tools/common/command.hpp"
#include "tools/oshrun/hosts.hpp"

namespace isomer::oshrun {

enum class BindTo { share, hwthread, core, numa, package, none };

struct Options {
    std::optional<int> pes;
    Words exports;  // NAME or NAME=VALUE, from -x.
    BindTo bind_to = BindTo::share;
    bool report_bindings = false;
    bool tag_output = false;
    std::optional<std::chrono::milliseconds> timeout;
    bool check = false;
    std::optional<std::string> shake;
    std::optional<std::string> profile;
    std::vector<Host> hosts;
    MapBy map_by = MapBy::slot;
    std::string launcher;  // Empty: choose one when the job needs one.
    Words launcher_arguments;
    bool dry_run = false;
    Words command;
};

// Gives nothing once it has answered --help or --version. Throws Error for bad input.
std::optional<Options> parse_options(const Words& arguments);

}  // namespace isomer::oshrun
