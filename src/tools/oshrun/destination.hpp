// Where the PEs' text goes: oshrun's own streams, or files for each PE.
#pragma once

#include <atomic>

#include "tools/oshrun/line_sink.hpp"
#include "tools/oshrun/options.hpp"

namespace isomer::oshrun {

class Destination {
public:
    // Makes or empties the files of `pes` PEs, if there are to be files. Throws Error.
    Destination(const Options& options, int pes);

    // `stream` is STDOUT_FILENO or STDERR_FILENO. The text of `nobody` is never tagged or filed.
    void write(int pe, int stream, std::string_view text);
    // A message of oshrun's own, on its own line.
    void report(std::string_view message);

    bool is_terminal(int stream) const;
    int error() const { return error_; }  // The errno of a write that failed, or 0.

private:
    std::filesystem::path file_of(int pe, int stream) const;
    void note(int error);

    std::optional<std::filesystem::path> folder_;
    LineSink out_;
    LineSink separate_err_;
    LineSink& err_;  // `out_` when both are the same file.
    std::atomic<int> error_ = 0;
};

}  // namespace isomer::oshrun
