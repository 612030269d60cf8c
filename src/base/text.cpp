#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <vector>

namespace isomer {
namespace {

struct Quantity {
    double number;
    std::string unit;
};

std::optional<Quantity> parse_quantity(std::string_view text) {
    text = trimmed(text);
    double number = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || !std::isfinite(number) || std::signbit(number)) return {};
    return Quantity{number, lowercase(trimmed(text.substr(rest - text.data())))};
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view space = " \t\r\n";
    const auto first = text.find_first_not_of(space);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string lowercase(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {  // Not tolower, which follows the program's locale.
        if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
    return lower;
}

std::string quote(std::string_view text) {
#if FMT_VERSION >= 90000
    return fmt::format("{:?}", text);
#else  // It escapes only the strings in a list.
    const std::string list = fmt::format("{}", std::array{text});
    return list.substr(1, list.size() - 2);
#endif
}

std::optional<bool> parse_switch(std::string_view text) {
    const std::string word = lowercase(trimmed(text));
    if (word == "on" || word == "yes" || word == "true" || word == "1") return true;
    if (word == "off" || word == "no" || word == "false" || word == "0") return false;
    return {};
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
    text = trimmed(text);
    std::uint64_t number = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || rest != text.data() + text.size()) return {};
    return number;
}

std::optional<std::size_t> parse_size(std::string_view text) {
    const auto quantity = parse_quantity(text);
    if (!quantity) return {};
    const auto power =
        quantity->unit.empty() ? 0 : std::string_view("bkmgt").find(quantity->unit[0]);
    if (power == std::string_view::npos) return {};
    const double bytes = std::ceil(std::ldexp(quantity->number, 10 * static_cast<int>(power)));
    if (bytes >= 0x1p63) return {};
    return static_cast<std::size_t>(bytes);
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
    static constexpr std::array<std::pair<std::string_view, double>, 6> units = {
        {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}}};
    constexpr double longest = 1e12;  // Thirty years: still fits a clock that counts nanoseconds.
    const auto quantity = parse_quantity(text);
    if (!quantity) return {};
    for (const auto& [unit, scale] : units) {
        if (unit != quantity->unit || quantity->number * scale > longest) continue;
        return std::chrono::milliseconds(std::llround(std::ceil(quantity->number * scale)));
    }
    return {};
}

std::string format_size(std::uint64_t bytes) {
    static constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    auto amount = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; amount >= 1024; amount /= 1024) ++unit;
    return fmt::format("{:.4g} {}", amount, units[unit]);
}

std::string format_pes(std::span<const int> pes) {
    std::string text = pes.size() == 1 ? "PE " : "PEs ";
    for (std::size_t first = 0, last = 0; first < pes.size(); first = ++last) {
        while (last + 1 < pes.size() && pes[last + 1] == pes[last] + 1) ++last;
        text += fmt::format("{}{}", first == 0 ? "" : ", ", pes[first]);
        if (last > first) text += fmt::format("-{}", pes[last]);
    }
    return text;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replace = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace isomer
