// A PE's side of the hub, and the launchers that only serve to pass a hub's ticket round.
#pragma once

#include <functional>

#include "bootstrap/hub.hpp"
#include "bootstrap/launcher.hpp"

namespace isomer::bootstrap {

struct Seat {
    int pe;
    int n_pes;

    // From a launcher's variables. Throws Error.
    static Seat from_variables(const char* pe_name, const char* n_pes_name);
};

// Throws Error if the hub cannot be reached.
Socket enter_hub(const Ticket& ticket, Seat seat);
// For a PE that cannot join, so that the others do not wait for it.
void excuse_from_hub(const Ticket& ticket, Seat seat, const std::string& reason);
// Waits for the other PEs. `farewell` runs before the process ends, unless the job has failed.
std::unique_ptr<Launcher> join_through_hub(
    Socket hub, Seat seat, std::function<void()> farewell = [] {});

std::unique_ptr<Launcher> connect_pmi();
std::unique_ptr<Launcher> connect_torchrun();

}  // namespace isomer::bootstrap
