// Carries the PEs' output to oshrun's, in whole lines. It has its own thread, so that a slow reader
// delays neither the time limit nor the ending of a failed job.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "tools/oshrun/line_sink.hpp"
#include "tools/oshrun/signals.hpp"

namespace isomer::oshrun {

class Output {
public:
    struct Ends {
        FileDescriptor out;
        FileDescriptor err;
    };

    Output(int pes, bool tag_lines);
    ~Output() { finish(); }

    // The descriptors that a PE writes to. Connect every PE before starting.
    Ends connect(int pe);
    void start();

    // Rings when every writer has closed its end, and when a write fails.
    const Doorbell& doorbell() const { return changed_; }
    bool is_drained() const { return drained_; }
    int error() const { return error_; }

    // Forwards what has been written so far, and stops.
    void finish();
    // After `finish`: prints a message of oshrun's own, on its own line.
    void report(std::string_view message);

private:
    struct Stream {
        FileDescriptor source;
        int pe;
        LineSink* sink;
        std::string unfinished{};
        Clock::time_point show_at = never;
    };

    void forward();
    std::size_t read_some(Stream& stream);
    void show_unfinished(Stream& stream);
    void note_errors();

    bool single_pe_;
    LineSink out_;
    LineSink separate_err_;
    LineSink& err_;  // `out_` when both are the same file.
    std::vector<Stream> streams_;
    Doorbell stop_;
    Doorbell changed_;
    std::atomic<bool> drained_ = false;
    std::atomic<int> error_ = 0;
    std::thread thread_;
};

}  // namespace isomer::oshrun
