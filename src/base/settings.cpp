#include "base/settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>

#include "base/error.hpp"
#include "base/text.hpp"

namespace isomer {
namespace {

template <class Field, class Value>
bool assign(Field& field, const std::optional<Value>& value) {
    if (value) field = *value;
    return value.has_value();
}

// OpenSHMEM lets any value turn its own flags on; we only let the words for "off" mean off.
template <bool Settings::*field>
bool flag(std::string_view text, Settings& into) {
    into.*field = parse_switch(text).value_or(true);
    return true;
}

template <bool Settings::*field>
bool on_or_off(std::string_view text, Settings& into) {
    return assign(into.*field, parse_switch(text));
}

template <std::chrono::milliseconds Settings::*field>
bool duration(std::string_view text, Settings& into) {
    return assign(into.*field, parse_switch(text) == false ? std::chrono::milliseconds(0)
                                                           : parse_duration(text));
}

// `words` are in the order of the enumerators.
template <class Enum>
bool choose(std::string_view text, std::initializer_list<std::string_view> words, Enum& into) {
    const auto* word = std::ranges::find(words, lowercase(trimmed(text)));
    if (word != words.end()) into = static_cast<Enum>(word - words.begin());
    return word != words.end();
}

template <std::optional<std::size_t> Settings::*size>
bool size_or_auto(std::string_view text, Settings& into) {
    into.*size = parse_size(text);
    return into.*size || lowercase(trimmed(text)) == "auto";
}

bool shake(std::string_view text, Settings& into) {
    into.shake = {.enabled = true, .seed = parse_unsigned(text)};
    return into.shake.seed || assign(into.shake.enabled, parse_switch(text));
}

constexpr std::string_view any_value = "any value but off, no, false or 0";
constexpr std::string_view time_or_off = "a time such as 30, 500ms or 2m, or off";

constexpr std::array table = {
    Setting{"SHMEM_VERSION", "SMA_VERSION", any_value, "off",
            "Print the library's version at start-up.", flag<&Settings::version>},
    Setting{"SHMEM_INFO", "SMA_INFO", any_value, "off", "Print these settings at start-up.",
            flag<&Settings::info>},
    Setting{"SHMEM_DEBUG", "SMA_DEBUG", any_value, "off",
            "Say which path reaches each peer, and why.", flag<&Settings::debug>},
    Setting{"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", "a size such as 512M or 1.5G, or auto",
            "auto", "Fix the size of each PE's symmetric heap. With auto it grows on demand.",
            size_or_auto<&Settings::symmetric_size>},
    Setting{"SHMEM_DEVICE_SYMMETRIC_SIZE", "", "a size such as 512M or 1.5G, or auto", "auto",
            "Take this much for each PE's GPU heap at the start. It still grows on demand.",
            size_or_auto<&Settings::device_symmetric_size>},
    Setting{"SHMEM_SHORTCUT", "", "on or off", "on",
            "Reach PEs on the same host with loads and stores. Off sends their traffic through the "
            "network transport.",
            on_or_off<&Settings::shortcut>},
    Setting{"SHMEM_INLINE", "", "on or off", "on",
            "Let code that shmem.h inlined reach same-host PEs without calling the library.",
            on_or_off<&Settings::inline_path>},
    Setting{"SHMEM_SPML", "", "auto, ucx or ofi", "auto",
            "The network transport: UCX or libfabric. With auto, Slingshot, EFA and Omni-Path use "
            "libfabric, and the rest UCX.",
            [](std::string_view text, Settings& into) {
                if (choose(text, {"ucx", "ofi"}, into.spml.emplace())) return true;
                into.spml.reset();
                return lowercase(trimmed(text)) == "auto";
            }},
    Setting{"SHMEM_RMA", "", "auto, native or packed", "auto",
            "Use the transport's own puts and gets (native), or pack them into messages (packed). "
            "With auto, RDMA is native. Atomics and some small puts are packed either way.",
            [](std::string_view text, Settings& into) {
                return choose(text, {"auto", "native", "packed"}, into.rma);
            }},
    Setting{"SHMEM_ATOMICS", "", "cpu or device", "cpu",
            "Who performs atomics. With device every atomic goes through the network transport, "
            "for NICs that offload them.",
            [](std::string_view text, Settings& into) {
                return choose(text, {"cpu", "device"}, into.atomics);
            }},
    Setting{"SHMEM_GATHER_ABOVE", "", "a number of PEs, or off", "1024",
            "In a larger job, active messages and small operations gather by host instead of by "
            "PE, so that batches stay large.",
            [](std::string_view text, Settings& into) {
                into.gather_above = UINT64_MAX;
                return assign(into.gather_above, parse_size(text)) || parse_switch(text) == false;
            }},
    Setting{"SHMEM_LINK_TIMEOUT", "", time_or_off, "60s",
            "End the job when a PE reached through the network has not answered for this long, "
            "or a GPU for three quarters of it.",
            duration<&Settings::link_timeout>},
    Setting{"SHMEM_START_TIMEOUT", "", time_or_off, "5m",
            "How long PEs wait for the others to arrive, in a job that starts without PMIx.",
            duration<&Settings::start_timeout>},
    Setting{"SHMEM_CHECK", "", "on or off", "off",
            "Stop at a misuse of the API that can be recognised, or at a deadlock, and explain it.",
            on_or_off<&Settings::check>},
    Setting{"SHMEM_CHECK_TIMEOUT", "", time_or_off, "off",
            "With SHMEM_CHECK or SHMEM_PROFILE, end the job this long after it starts, and say "
            "where each PE is or write the profile so far.",
            duration<&Settings::check_timeout>},
    Setting{"SHMEM_RACES", "", "on or off", "off",
            "Report conflicting accesses that OpenSHMEM leaves unordered, with both source lines.",
            on_or_off<&Settings::races>},
    Setting{"SHMEM_SHAKE", "", "on, off or a whole number to use as the seed", "off",
            "Delay and reorder operations as far as OpenSHMEM allows, to expose a missing fence or "
            "quiet.",
            shake},
    Setting{"SHMEM_PROFILE", "", "a folder", "",
            "Record every call, and write a summary, a trace and a report page into this folder.",
            [](std::string_view text, Settings& into) {
                into.profile = text;
                return true;
            }},
};

struct Assignment {
    std::string_view name;
    std::string_view value;
};

// An empty value counts as unset, except that it turns a flag on.
Assignment look_up(const Setting& setting, const Environment& environment) {
    for (const std::string_view name : {setting.name, setting.old_name}) {
        const char* value = name.empty() ? nullptr : environment(name.data());
        if (value == nullptr) continue;
        if (!trimmed(value).empty()) return {name, value};
        if (setting.valid == any_value) return {name, "on"};
    }
    return {setting.name, setting.default_value};
}

}  // namespace

const char* process_environment(const char* name) { return std::getenv(name); }

std::span<const Setting> setting_table() { return table; }

Settings read_settings(const Environment& environment) {
    Settings settings;
    for (const Setting& setting : table) {
        const auto [name, value] = look_up(setting, environment);
        if (!setting.parse(value, settings)) {
            fail("{}={} is not valid: use {}", name, quote(value), setting.valid);
        }
    }
    if (settings.races && settings.shake.enabled) {
        fail(
            "SHMEM_RACES (--races) and SHMEM_SHAKE (--shake) cannot be combined: races are found "
            "without shaking, so leave that out");
    }
    return settings;
}

std::chrono::milliseconds read_start_timeout() {
    const auto only_it = [](const char* name) {
        return name == std::string_view("SHMEM_START_TIMEOUT") ? std::getenv(name) : nullptr;
    };
    return read_settings(only_it).start_timeout;
}

std::string describe_settings(const Environment& environment) {
    std::string text;
    for (const Setting& setting : table) {
        text +=
            fmt::format("{}={}\n    {}\n    Takes {}; the default is {}.\n", setting.name,
                        trimmed(look_up(setting, environment).value), setting.help, setting.valid,
                        setting.default_value.empty() ? "none" : setting.default_value);
    }
    return text;
}

std::vector<std::string> misspelt_settings(const char* const* entries) {
    constexpr std::string_view prefix = "shmem_";
    std::vector<std::string> warnings;
    for (; entries != nullptr && *entries != nullptr; ++entries) {
        const std::string_view entry = *entries;
        const std::string_view name = entry.substr(0, entry.find('='));
        const std::string lower = lowercase(name);
        if (!lower.starts_with(prefix)) continue;
        const auto distance = [&](const Setting& setting) {
            return edit_distance(lower, lowercase(setting.name));
        };
        const Setting& nearest = *std::ranges::min_element(table, {}, distance);
        const std::size_t slips = nearest.name.size() - prefix.size() > 3 ? 2 : 1;
        if (name == nearest.name || distance(nearest) > slips) continue;
        warnings.push_back(
            fmt::format("{} is not a setting: did you mean {}?", quote(name), nearest.name));
    }
    return warnings;
}

}  // namespace isomer
