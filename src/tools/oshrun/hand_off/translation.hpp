#pragma once

#include "tools/oshrun/hand_off/launcher.hpp"
#include "tools/oshrun/job.hpp"

namespace isomer::oshrun {

struct LauncherCommand {
    // A list of hosts that is a file rather than a word is open as this, and so needs no removing.
    static constexpr int host_file_descriptor = 3;

    Words words;
    std::string host_file{};
};

// Whether the launcher must say which PE wrote each line.
inline bool needs_tags(const Job& job) {
    return job.carried != Carried::everything &&
           (job.options.tag_output || job.options.output_folder);
}

// Whether --launcher-arg gives one of these options, which spaces separate.
bool has_launcher_option(const Options& options, std::string_view names);

// The command that has `launcher` run the job. Throws Error if it cannot be told to.
LauncherCommand translate(const Job& job, const Launcher& launcher);

}  // namespace isomer::oshrun
