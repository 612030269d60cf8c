// One of oshrun's output files, which the lines of many PEs share.
#pragma once

#include <optional>
#include <string_view>

namespace isomer::oshrun {

class LineSink {
public:
    LineSink(int descriptor, bool tag_lines);

    // Ends another PE's unfinished line first. After a failure, text is dropped.
    void write(int pe, std::string_view text);
    void finish_line();

    bool is_terminal() const { return is_terminal_; }
    int error() const { return error_; }  // The errno of the write that failed, or 0.

private:
    void write_all(std::string_view text);

    int descriptor_;
    bool tag_lines_;
    bool is_terminal_;
    std::optional<int> unfinished_by_;
    int error_ = 0;
};

}  // namespace isomer::oshrun
