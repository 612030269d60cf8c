#include "tools/oshrun/hosts.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <unordered_map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tools/common/command.hpp"

namespace isomer::oshrun {
namespace {

int parse_slots(std::string_view text) {
    const auto slots = parse_pe_count(text);
    if (!slots) fail("{} is not a number of slots: use 1 to {}", quote(text), most_pes);
    return *slots;
}

// Names end up on an ssh command line, so nothing that a shell or ssh would interpret gets by.
std::string parse_name(std::string_view text) {
    const auto in_names = [](unsigned char letter) {
        return std::isalnum(letter) || letter == '.' || letter == '-' || letter == '_' ||
               letter == '@';
    };
    if (text.empty() || text[0] == '-' || !std::ranges::all_of(text, in_names)) {
        fail("{} is not a host name: use letters, digits, dots and hyphens", quote(text));
    }
    return std::string(text);
}

// "name" or "name:slots".
Host parse_host(std::string_view text) {
    const auto colon = text.find(':');
    return {parse_name(trimmed(text.substr(0, colon))),
            colon == std::string_view::npos ? 1 : parse_slots(text.substr(colon + 1))};
}

// A host as in a list, or "name slots=N max_slots=N". Open MPI's limit only serves as the default.
Host parse_line(std::string_view line) {
    const Words words = split(line, " \t=");
    if (words.size() == 1 || line.find(':') != std::string_view::npos) return parse_host(line);
    std::optional<int> slots;
    std::optional<int> limit;
    for (std::size_t i = 1; i < words.size(); i += 2) {
        const std::string key = lowercase(words[i]);
        const bool is_limit = key == "max_slots" || key == "max-slots";
        std::optional<int>& field = is_limit ? limit : slots;
        if ((key != "slots" && !is_limit) || field || i + 1 == words.size()) break;
        field = parse_slots(words[i + 1]);
        if (i + 2 == words.size()) return {parse_name(words[0]), slots ? *slots : *field};
    }
    fail("{} is not valid: use one \"name\" or \"name slots=N\" on each line", quote(line));
}

void merge_repeats(std::vector<Host>& hosts) {
    std::vector<Host> merged;
    std::unordered_map<std::string, std::size_t> position;
    int total = 0;
    for (const Host& host : hosts) {
        total += host.slots;
        if (total > most_pes) fail("the hosts have too many slots: the limit is {}", most_pes);
        const auto [entry, is_new] = position.emplace(lowercase(host.name), merged.size());
        if (is_new) merged.push_back({host.name, 0});
        merged[entry->second].slots += host.slots;
    }
    hosts = std::move(merged);
}

// The index of each PE's host, going round the slots again when they run out.
std::vector<std::size_t> deal(const std::vector<Host>& hosts, int pes, MapBy map_by) {
    std::vector<std::size_t> order;
    if (map_by == MapBy::slot) {
        for (std::size_t i = 0; i < hosts.size(); ++i) order.insert(order.end(), hosts[i].slots, i);
    } else {
        const int rounds = std::ranges::max(hosts, {}, &Host::slots).slots;
        for (int round = 0; round < rounds; ++round) {
            for (std::size_t i = 0; i < hosts.size(); ++i) {
                if (round < hosts[i].slots) order.push_back(i);
            }
        }
    }
    const std::size_t slots = order.size();
    order.resize(pes);
    for (std::size_t pe = slots; pe < order.size(); ++pe) order[pe] = order[pe - slots];
    return order;
}

}  // namespace

std::optional<int> parse_pe_count(std::string_view text) {
    const auto count = parse_unsigned(text);
    if (!count || *count < 1 || *count > most_pes) return {};
    return static_cast<int>(*count);
}

void add_host_list(std::vector<Host>& hosts, std::string_view list) try {
    const Words entries = split(trimmed(list), ",\n");
    if (entries.empty()) fail("it names no host: use a list such as a:2,b:2");
    for (const std::string& entry : entries) hosts.push_back(parse_host(entry));
    merge_repeats(hosts);
} catch (const Error& error) {
    fail("--host {}: {}", quote(list), error.what());
}

void add_host_file(std::vector<Host>& hosts, const std::string& path) {
    constexpr std::size_t largest = 16 << 20;
    constexpr std::size_t longest_line = 1024;
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    const std::string option = "--hostfile " + quote(path);

    std::ifstream file(path);
    std::string text(largest + 1, '\0');
    text.resize(file.read(text.data(), largest + 1).gcount());
    if (!file.is_open() || file.bad()) fail_with_errno(option);
    if (text.size() > largest) fail("{} is larger than {}", option, format_size(largest));
    if (text.find('\0') != std::string::npos)
        fail("{} is not plain text: save it as UTF-8", option);

    const std::size_t hosts_before = hosts.size();
    std::string_view rest = text;
    if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
    for (int number = 1; !rest.empty(); ++number) {
        std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        rest.remove_prefix(line.size());
        rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
        line = trimmed(line.substr(0, line.find('#')));
        try {
            if (line.size() > longest_line) fail("it is longer than {} bytes", longest_line);
            if (!line.empty()) hosts.push_back(parse_line(line));
        } catch (const Error& error) {
            fail("{}, line {}: {}", option, number, error.what());
        }
    }
    if (hosts.size() == hosts_before) fail("{} names no host: add \"name slots=N\" lines", option);
    merge_repeats(hosts);
}

int total_slots(const std::vector<Host>& hosts) {
    int total = 0;
    for (const Host& host : hosts) total += host.slots;
    return total;
}

std::string this_host_name() {
    utsname system{};
    uname(&system);
    return system.nodename;
}

bool is_this_host(const Host& host) {
    const std::string name = lowercase(host.name);
    const std::string own = lowercase(this_host_name());
    return name == "localhost" || name == "127.0.0.1" || name == own ||
           name == own.substr(0, own.find('.'));
}

std::vector<Host> place(const std::vector<Host>& hosts, int pes, MapBy map_by) {
    std::vector<Host> placed = hosts;
    for (Host& host : placed) host.slots = 0;
    const MapBy counting = pes > total_slots(hosts) ? MapBy::node : map_by;
    for (const std::size_t index : deal(hosts, pes, counting)) ++placed[index].slots;
    std::erase_if(placed, [](const Host& host) { return host.slots == 0; });
    return placed;
}

std::vector<std::string> host_of_each_pe(const std::vector<Host>& placed, MapBy map_by) {
    std::vector<std::string> names;
    for (const std::size_t index : deal(placed, total_slots(placed), map_by)) {
        names.push_back(placed[index].name);
    }
    return names;
}

}  // namespace isomer::oshrun
