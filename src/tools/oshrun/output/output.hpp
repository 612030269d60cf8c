// Reads what the PEs or a launcher write, and hands it on in whole lines. It has its own thread, so
// that a slow reader delays neither the time limit nor the ending of a failed job.
#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "bootstrap/door.hpp"
#include "tools/oshrun/output/destination.hpp"
#include "tools/oshrun/process/signals.hpp"

namespace isomer::oshrun {

// On a terminal, stdio writes each line at once, so none is lost in a PE that has to be ended.
// Terminals are a limited resource of the host; a pipe will do when they run out.
Pipe open_terminal();

class Output {
public:
    struct Ends {
        FileDescriptor out;
        FileDescriptor err;
    };
    using Reader = std::function<void(std::string_view)>;

    // No pipe holds more, so whatever follows was written after the job ended.
    static constexpr std::size_t largest_backlog = 1 << 20;

    // With `single_writer`, no line is held back until it is whole.
    Output(Destination& destination, bool single_writer)
        : destination_(destination), single_writer_(single_writer) {}
    ~Output() { finish(); }

    // The descriptors that a PE writes to. Connect everything before starting.
    Ends connect(int pe);
    // A pipe whose text is meant for `stream`, and goes to `reader` on our thread.
    FileDescriptor connect(int stream, Reader reader);
    // Has our thread call `welcome` for each visitor, which may `connect` it.
    using Welcome = std::function<void(bootstrap::Socket, std::string_view introduction)>;
    void attend(bootstrap::Door& door, Welcome welcome) {
        door_ = &door;
        welcome_ = std::move(welcome);
    }
    void connect(const bootstrap::Socket& socket, int stream, Reader reader);
    void start();

    // Rings when every writer has closed its end, and when a write fails.
    const Doorbell& doorbell() const { return changed_; }
    bool is_drained() const { return drained_; }

    // Forwards what has been written so far, and stops.
    void finish();

private:
    // The reading end of a pipe or a terminal.
    struct Source {
        FileDescriptor descriptor;
        Reader reader;
        bool for_terminal;
        bool is_remote = false;
        std::string unfinished{};
        Clock::time_point show_at = never;
    };

    FileDescriptor add(Pipe pipe, int stream, Reader reader);
    void forward();
    void admit();
    void drain(Source& source, Clock::duration& patience);
    std::size_t read_some(Source& source);
    void show_unfinished(Source& source);

    Destination& destination_;
    bool single_writer_;
    std::vector<Source> sources_;
    bootstrap::Door* door_ = nullptr;
    Welcome welcome_;
    Doorbell stop_;
    Doorbell changed_;
    std::atomic<bool> drained_ = false;
    std::thread thread_;
};

}  // namespace isomer::oshrun
