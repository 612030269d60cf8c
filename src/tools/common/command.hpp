// Command lines: finding their programs, showing them, and passing them to exec.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace isomer {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more);

// The pieces between any of `separators`, without the empty ones.
Words split(std::string_view text, std::string_view separators);
std::string join(const Words& words, char separator);

// One line that a POSIX shell reads back as exactly these words.
std::string shell_line(Words words);

// The null-terminated array that exec takes. It points into `words`.
std::vector<char*> exec_array(const Words& words);

bool is_executable(const std::filesystem::path& file);

// Every executable that `name` could mean, in the order of PATH. A name with a slash means itself.
std::vector<std::filesystem::path> find_programs(const std::string& name);

// What a command prints, whatever its status. It gets no input, and its errors are dropped.
std::string output_of(const Words& command);

// Writes to standard output, and throws Error if that fails.
void print_output(std::string_view text);

}  // namespace isomer
