#include "tools/oshrun/hand_off/relay.hpp"

#include "base/launch_protocol.hpp"

namespace isomer::oshrun {

void Relay::take(std::string_view text) {
    if (!tags_) return pass_on(no_pe, std::string(text));
    while (!text.empty()) {
        const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size()) + 1);
        text.remove_prefix(line.size());
        tags_ == Launcher::Dialect::slurm ? take_from_slurm(line) : take_from_open_mpi(line);
        if (line.ends_with('\n')) {
            continued_ = no_pe;
        } else {
            flush();  // It has waited long enough to be a prompt.
        }
    }
}

void Relay::flush() {
    for (auto& [pe, text] : std::exchange(unfinished_, {})) pass_on(pe, std::move(text));
}

// "[1,3]<stdout>:" starts each piece that PE 3 wrote, even in the middle of another PE's line.
void Relay::take_from_open_mpi(std::string_view line) {
    std::string tag_end = stream_ == STDOUT_FILENO ? "]<stdout>:" : "]<stderr>:";
    if (tags_ == Launcher::Dialect::prrte) tag_end += ' ';
    for (std::size_t end = 0; (end = line.find(tag_end, end)) != line.npos;) {
        const std::string_view before = line.substr(0, end);
        const auto pe = parse_index(before.substr(before.rfind(',') + 1));
        end += tag_end.size();
        if (!pe || before.rfind('[') == line.npos) continue;
        add(continued_, before.substr(0, before.rfind('[')));
        continued_ = *pe;
        line.remove_prefix(std::exchange(end, 0));
    }
    add(continued_, line);
}

// " 3: " starts each line of PE 3. Slurm breaks long ones, by adding a newline to a full message.
void Relay::take_from_slurm(std::string_view line) {
    constexpr std::size_t full_message = 1024;
    const auto colon = line.find(": ");
    if (const auto pe = colon == line.npos ? std::nullopt : parse_index(line.substr(0, colon))) {
        continued_ = *pe;
        line.remove_prefix(colon + 2);
        if (line.size() == full_message + 1) line.remove_suffix(1);
    }
    add(continued_, line);
}

void Relay::add(int pe, std::string_view text) {
    if (text.empty()) return;
    std::string& line = unfinished_[pe] += text;
    if (!line.ends_with('\n') && line.size() <= longest_line) return;
    pass_on(pe, std::move(line));
    unfinished_.erase(pe);
}

void Relay::pass_on(int pe, std::string text) {
    const auto take_out = [&](std::string_view notice, std::atomic<bool>& seen) {
        for (std::size_t at = 0; (at = text.find(notice, at)) != text.npos;) {
            text.erase(at, notice.size());
            seen = true;
            notices_.doorbell.ring();
        }
    };
    take_out(launch_protocol::dead_link_notice, notices_.dead_link);
    take_out(launch_protocol::clean_exit_notice, notices_.clean_exit);
    take_out(launch_protocol::no_connection_notice, notices_.no_connection);
    destination_.write(pe, stream_, text);
}

}  // namespace isomer::oshrun
