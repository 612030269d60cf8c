// One of oshrun's output files, which the lines of many PEs share.
#pragma once

#include <optional>
#include <string_view>

namespace isomer::oshrun {

// In place of a PE, for a launcher's own text.
inline constexpr int nobody = -1;
// A longer line is forwarded in pieces.
inline constexpr std::size_t longest_line = 16 << 20;

// Gives the errno of a write that failed, or 0.
int write_all(int descriptor, std::string_view text);

class LineSink {
public:
    LineSink(int descriptor, bool tag_lines) : descriptor_(descriptor), tag_lines_(tag_lines) {}

    // Ends another PE's unfinished line first. After a failure, text is dropped.
    void write(int pe, std::string_view text);
    void finish_line();

    int error() const { return error_; }  // The errno of the write that failed, or 0.

private:
    void send(std::string_view text);

    int descriptor_;
    bool tag_lines_;
    std::optional<int> unfinished_by_;
    int error_ = 0;
};

}  // namespace isomer::oshrun
