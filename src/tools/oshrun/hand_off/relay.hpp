// Passes on one of a launcher's output streams. It takes out the PEs' notices, and if the launcher
// was asked to tag lines, it gives each to the destination as that PE's.
#pragma once

#include <map>

#include "tools/oshrun/hand_off/launcher.hpp"
#include "tools/oshrun/output/destination.hpp"
#include "tools/oshrun/process/signals.hpp"

namespace isomer::oshrun {

struct Notices {
    std::atomic<bool> dead_link = false;
    std::atomic<bool> clean_exit = false;
    std::atomic<bool> no_connection = false;
    Doorbell doorbell;
};

class Relay {
public:
    Relay(int stream, std::optional<Launcher::Dialect> tags, Destination& destination,
          Notices& notices)
        : stream_(stream), tags_(tags), destination_(destination), notices_(notices) {}

    void take(std::string_view text);
    // Passes on the lines that PEs have left unfinished.
    void flush();
    // For text whose PE is known.
    void pass_on(int pe, std::string text);

private:
    void take_from_open_mpi(std::string_view line);
    void take_from_slurm(std::string_view line);
    void add(int pe, std::string_view text);

    int stream_;
    std::optional<Launcher::Dialect> tags_;
    Destination& destination_;
    Notices& notices_;
    std::map<int, std::string> unfinished_;
    int continued_ = no_pe;  // Whose text comes before the next tag.
};

}  // namespace isomer::oshrun
