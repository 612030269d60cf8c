// Reading values as people type them, and writing them as people read them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace isomer {

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);

// In quotes, with control characters escaped, so that a message stays on one line.
std::string quote(std::string_view text);

// The parsers ignore letter case and surrounding space, and give nothing for a malformed value.
std::optional<bool> parse_switch(std::string_view text);
std::optional<std::uint64_t> parse_unsigned(std::string_view text);
// "4096", "3.1M", ".5g", "2 GiB". Text after the multiplier is ignored, as OpenSHMEM requires.
std::optional<std::size_t> parse_size(std::string_view text);
// "30", "1.5s", "250ms", "2m", "1h".
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

// "512 B", "1.5 MiB".
std::string format_size(std::uint64_t bytes);
// "PE 3" or "PEs 0-2, 5", from ascending numbers.
std::string format_pes(std::span<const int> pes);

// The number of insertions, deletions and replacements between two words.
std::size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace isomer
