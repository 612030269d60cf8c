// The SHMEM_* environment variables. Parsing, help and "did you mean" all come from one table.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isomer {

enum class Spml { ucx, ofi };
enum class RmaMode { automatic, native, packed };
enum class AtomicsMode { cpu, device };

struct Shake {
    bool enabled = false;
    std::optional<std::uint64_t> seed;  // Unset: the job draws one.
};

// The defaults are in the table, not here: get one of these from read_settings.
struct Settings {
    bool version{};
    bool info{};
    bool debug{};
    std::optional<std::size_t> symmetric_size;
    std::optional<std::size_t> device_symmetric_size;
    bool shortcut{};
    bool inline_path{};
    std::optional<Spml> spml;  // Unset: by the hosts' cards.
    RmaMode rma{};
    AtomicsMode atomics{};
    std::uint64_t gather_above{};
    std::chrono::milliseconds link_timeout{};
    std::chrono::milliseconds start_timeout{};
    bool check{};
    std::chrono::milliseconds check_timeout{};
    bool races{};
    Shake shake;
    std::string profile;
};

struct Setting {
    std::string_view name;
    std::string_view old_name;  // Read when `name` is unset; most settings have none.
    std::string_view valid;     // The accepted values, in words.
    std::string_view default_value;
    std::string_view help;
    bool (*parse)(std::string_view text, Settings& into);
};

// Gives a variable's value, or null when it is unset.
using Environment = std::function<const char*(const char* name)>;
const char* process_environment(const char* name);

std::span<const Setting> setting_table();

// Throws Error for the first bad value.
Settings read_settings(const Environment& environment = process_environment);

// This one alone, so that a PE with another bad value can still join its job, and say so.
std::chrono::milliseconds read_start_timeout();

// Every setting with its current value and meaning, as SHMEM_INFO and oshinfo print it.
std::string describe_settings(const Environment& environment = process_environment);

// A "did you mean" line for each NAME=VALUE entry whose name is nearly one of ours. Other SHMEM_*
// names may belong to the program or to another implementation, and are left alone.
std::vector<std::string> misspelt_settings(const char* const* entries);

}  // namespace isomer
