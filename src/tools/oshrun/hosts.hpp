// Host lists and host files, and which host each PE goes to.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isomer::oshrun {

inline constexpr int most_pes = 1 << 24;

struct Host {
    std::string name;
    int slots;
};

enum class MapBy { slot, node };

// From 1 to most_pes.
std::optional<int> parse_pe_count(std::string_view text);

// A host named again gains the slots. Both throw Error for bad input.
void add_host_list(std::vector<Host>& hosts, std::string_view list);
void add_host_file(std::vector<Host>& hosts, const std::string& path);

int total_slots(const std::vector<Host>& hosts);
std::string this_host_name();
bool is_this_host(const Host& host);

// The hosts that get PEs, each with exactly as many slots. More PEs than slots are shared out in
// proportion to the slots.
std::vector<Host> place(const std::vector<Host>& hosts, int pes, MapBy map_by);

// The host of each PE, given the result of `place`.
std::vector<std::string> host_of_each_pe(const std::vector<Host>& placed, MapBy map_by);

}  // namespace isomer::oshrun
