// Listens on this host's addresses, and lets in only those who hold its ticket. A visitor that is
// silent, or says anything else, delays nobody.
#pragma once

#include <poll.h>

#include <array>
#include <deque>

#include "base/function_ref.hpp"
#include "bootstrap/socket.hpp"

namespace isomer::bootstrap {

// Tells apart whatever cannot share Unix sockets: machines, and containers with their own network.
std::uint64_t host_identity();

// Where a door is, and what opens it. It is copied between hosts as bytes.
struct Ticket {
    static constexpr std::uint64_t this_format = 0x3172'656d'6f73'6901;

    std::uint64_t format;
    std::uint64_t host;
    // The door says this first, so that the secret goes to no other listener by accident.
    std::array<char, 8> name;
    std::array<char, 16> secret;
    std::array<SocketAddress, 10> addresses;  // Loopback is the first. Unused ones have port 0.

    // False of one that was cut short, as by copying it as a string.
    bool is_valid() const { return format == this_format && addresses[0].port != 0; }

    // Safe in a variable or a line of text.
    std::string text() const;
    static Ticket from_text(std::string_view text);  // Not valid if the text is no ticket.

    // Connects and shows the secret, and then `introduction`. Throws Error with each address tried.
    Socket enter(std::string_view introduction) const;
};

class Door {
public:
    // Every visitor's introduction has this size. Throws Error.
    Door(Interfaces interfaces, std::size_t introduction_size);

    const Ticket& ticket() const { return ticket_; }
    void close() {
        listeners_.clear();
        strangers_.clear();
    }

    // Adds the descriptors on which it waits.
    void watch(std::vector<pollfd>& descriptors) const;
    // Does not wait. Throws Error if the process has run out of descriptors.
    void admit(FunctionRef<void(Socket, std::string_view introduction)> welcome);

private:
    struct Stranger {
        Socket socket;
        std::string said;
        std::chrono::steady_clock::time_point came_at;
    };

    Ticket ticket_{};
    std::size_t introduction_size_;
    std::vector<Socket> listeners_;
    std::deque<Stranger> strangers_;
};

// Raises the soft limit on descriptors, as far as it may, if that leaves little room for `count`.
void make_room_for_connections(std::size_t count);

}  // namespace isomer::bootstrap
