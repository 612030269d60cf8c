// The PEs' standard streams as connections to oshrun, in place of Open MPI's and PRRTE's
// forwarding. That drops and tears lines, loses input, and reads input that no PE asked for.
// Slurm's does only the last of these, so there only the input has a connection.
#pragma once

#include <cstdint>
#include <thread>

#include "bootstrap/door.hpp"

namespace isomer::oshrun {

// Either gives the starter the PE that reads, a colon, and the ticket of oshrun's door.
inline constexpr const char* streams_variable = "ISOMER_STREAMS";
inline constexpr const char* input_variable = "ISOMER_INPUT";

struct StreamIntroduction {
    std::int32_t pe;
    std::int32_t stream;
};

// For the starter. Replaces its standard streams, and leaves a process behind that serves them.
// Does nothing without `streams_variable`. Throws Error.
void connect_streams(int pe);
// The same for `input_variable`. It returns in a child, whose parent serves it and ends as it does.
void connect_input(int pe);

// Offers oshrun's input to a PE, and takes from a pipe, socket or file only what that PE has read.
// A launcher does not say how much that is, and gets all that it will take.
class InputFeeder {
public:
    enum class To : std::uint8_t { pe, launcher };

    InputFeeder(bootstrap::Socket reader, To to)
        : reader_(std::move(reader)), thread_([this, to] { feed(to); }) {}
    ~InputFeeder();

private:
    void feed(To to) const;

    bootstrap::Socket reader_;
    std::thread thread_;
};

}  // namespace isomer::oshrun
