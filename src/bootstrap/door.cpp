#include "bootstrap/door.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <random>
#include <span>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "bootstrap/fields.hpp"

namespace isomer::bootstrap {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_answer = 30s;
// For this long a visitor may be a PE, and is not sent away to free its descriptor.
constexpr auto time_to_speak = 1s;
constexpr std::size_t most_strangers = 4096;

// Takes as long wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
    int difference = 0;
    for (std::size_t i = 0; i < secret.size(); ++i) difference |= given[i] ^ secret[i];
    return difference == 0;
}

}  // namespace

std::uint64_t host_identity() {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    utsname system{};
    uname(&system);
    struct stat network {};
    stat("/proc/self/ns/net", &network);
    return std::hash<std::string>()(fmt::format("{} {} {}", boot, system.nodename, network.st_ino));
}

std::string Ticket::text() const {
    std::string digits;
    for (const unsigned char byte : bytes_of(*this)) digits += fmt::format("{:02x}", byte);
    return digits;
}

Ticket Ticket::from_text(std::string_view text) {
    Ticket ticket{};
    auto* bytes = reinterpret_cast<unsigned char*>(&ticket);
    for (std::size_t i = 0; text.size() == 2 * sizeof ticket && i < sizeof ticket; ++i)
        std::from_chars(&text[2 * i], &text[2 * i] + 2, bytes[i], 16);
    return ticket;
}

Socket Ticket::enter(std::string_view introduction) const {
    const auto all = std::span(addresses);
    std::map<std::string, std::string> failures;
    // Quickly at first, so that an address which a firewall hides delays the next one little.
    for (const std::chrono::milliseconds limit : {300ms, 10'000ms}) {
        for (const SocketAddress& at : host == host_identity() ? all.first(1) : all.subspan(1)) {
            if (at.port == 0) break;
            Socket socket = Socket::connect(at, limit);
            if (socket) socket.limit_waits(time_to_answer);
            const auto said = socket ? socket.receive(name.size()) : std::nullopt;
            if (said == bytes_of(name) &&
                socket.send(std::string(bytes_of(secret)) += introduction)) {
                socket.limit_waits({});
                return socket;
            }
            failures[at.text()] =
                said ? "Another program answers"
                     : std::generic_category().message(errno == EAGAIN ? ETIMEDOUT : errno);
        }
    }
    if (failures.empty())
        fail(
            "it is on another host, and listens only on loopback: see UCX_NET_DEVICES and "
            "FI_TCP_IFACE there");
    std::string text;
    for (const auto& [address, why] : failures)
        text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", address, why);
    throw Error(text);
}

Door::Door(Interfaces interfaces, std::size_t introduction_size)
    : introduction_size_(introduction_size) {
    ticket_.format = Ticket::this_format;
    ticket_.host = host_identity();
    std::random_device random;
    std::ranges::generate(ticket_.name, std::ref(random));
    std::ranges::generate(ticket_.secret, std::ref(random));

    for (SocketAddress& address : own_addresses(interfaces)) {
        if (listeners_.size() == ticket_.addresses.size()) break;
        Socket listener = Socket::listen(address);
        if (!listener && listeners_.empty()) fail_with_errno("could not listen on loopback");
        if (!listener) continue;
        // By member, as padding would carry this process's memory to others.
        ticket_.addresses[listeners_.size()].host = address.host;
        ticket_.addresses[listeners_.size()].port = address.port;
        listeners_.push_back(std::move(listener));
    }
}

void Door::watch(std::vector<pollfd>& descriptors) const {
    for (const Socket& listener : listeners_) descriptors.push_back({listener.get(), POLLIN, 0});
    for (const Stranger& each : strangers_) descriptors.push_back({each.socket.get(), POLLIN, 0});
}

void Door::admit(FunctionRef<void(Socket, std::string_view)> welcome) {
    const std::string_view secret = bytes_of(ticket_.secret);
    const std::size_t size = secret.size() + introduction_size_;
    for (Stranger& each : std::exchange(strangers_, {})) {
        if (!each.socket.receive_some(each.said, size)) continue;
        if (each.said.size() < size) {
            strangers_.push_back(std::move(each));
        } else if (is_same_secret(each.said, secret)) {
            welcome(std::move(each.socket), std::string_view(each.said).substr(secret.size()));
        }
    }
    for (const Socket& listener : listeners_) {
        Socket visitor = listener.accept();
        const bool is_full = !visitor && (errno == EMFILE || errno == ENFILE);
        if (is_full && strangers_.empty()) {
            fail("too many files are open to let every PE connect: raise ulimit -n, which is {}",
                 limit_on(RLIMIT_NOFILE));
        }
        const auto now = std::chrono::steady_clock::now();
        if (strangers_.size() == most_strangers ||
            (is_full && now - strangers_.front().came_at > time_to_speak))
            strangers_.pop_front();
        if (visitor && visitor.send(bytes_of(ticket_.name)))
            strangers_.push_back({std::move(visitor), {}, now});
    }
}

void make_room_for_connections(std::size_t count) {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || count < limit.rlim_cur / 4) return;
    limit.rlim_cur = std::min(limit.rlim_cur + count, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace isomer::bootstrap
