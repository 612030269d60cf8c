#include "bootstrap/socket.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>
#include <set>

#include "base/threads.hpp"

namespace isomer::bootstrap {
namespace {

constexpr std::size_t ipv4_offset = 12;  // Within a mapped address.

struct OpenSockets {
    std::mutex mutex;
    std::set<int> descriptors;
};

// Never destroyed, as threads use sockets while the process exits.
OpenSockets& open_sockets() {
    static OpenSockets& sockets = []() -> OpenSockets& {
        pthread_atfork([] { open_sockets().mutex.lock(); }, [] { open_sockets().mutex.unlock(); },
                       [] {
                           for (const int each : open_sockets().descriptors) close(each);
                           open_sockets().descriptors.clear();
                           open_sockets().mutex.unlock();
                       });
        return *new OpenSockets;
    }();
    return sockets;
}

union KernelAddress {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
};

KernelAddress for_kernel(const SocketAddress& address) {
    if (!IN6_IS_ADDR_V4MAPPED(&address.host))
        return {.v6 = {AF_INET6, address.port, 0, address.host, 0}};
    KernelAddress plain = {.v6 = {}};
    plain.v4 = {AF_INET, address.port, {}, {}};
    std::memcpy(&plain.v4.sin_addr, address.host.s6_addr + ipv4_offset, sizeof(in_addr));
    return plain;
}

bool is_named_by_user(const std::string& interface) {
    return std::ranges::any_of(std::array{"UCX_NET_DEVICES", "FI_TCP_IFACE"}, [&](auto variable) {
        const char* names = std::getenv(variable);
        return names != nullptr &&
               fmt::format(",{},", names).find(',' + interface + ',') != std::string::npos;
    });
}

// What a listener accepts inherits these. A host that has vanished is noticed within two minutes.
int new_socket(int family) {
    const int opened = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (opened < 0) return opened;
    const int on = 1;
    const int seconds = 10;
    setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(opened, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL})
        setsockopt(opened, IPPROTO_TCP, option, &seconds, sizeof seconds);
    return opened;
}

}  // namespace

std::optional<SocketAddress> SocketAddress::from(const sockaddr* address) {
    if (address == nullptr) return {};
    if (address->sa_family == AF_INET6) {
        const auto& v6 = *reinterpret_cast<const sockaddr_in6*>(address);
        if (IN6_IS_ADDR_LINKLOCAL(&v6.sin6_addr)) return {};
        return SocketAddress{v6.sin6_addr, v6.sin6_port};
    }
    if (address->sa_family != AF_INET) return {};
    const auto& v4 = *reinterpret_cast<const sockaddr_in*>(address);
    SocketAddress mapped = {{}, v4.sin_port};
    mapped.host.s6_addr[ipv4_offset - 2] = mapped.host.s6_addr[ipv4_offset - 1] = UINT8_MAX;
    std::memcpy(mapped.host.s6_addr + ipv4_offset, &v4.sin_addr, sizeof(in_addr));
    return mapped;
}

std::string SocketAddress::text() const {
    std::array<char, INET6_ADDRSTRLEN> name{};
    const bool is_v4 = IN6_IS_ADDR_V4MAPPED(&host);
    inet_ntop(is_v4 ? AF_INET : AF_INET6, host.s6_addr + (is_v4 ? ipv4_offset : 0), name.data(),
              name.size());
    return fmt::format("{} port {}", name.data(), ntohs(port));
}

std::vector<SocketAddress> own_addresses(Interfaces wanted) {
    const KernelAddress loopback = {.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}}};
    std::vector addresses = {SocketAddress::from(&loopback.any).value_or(SocketAddress{})};
    ifaddrs* first = nullptr;
    if (wanted == Interfaces::loopback || getifaddrs(&first) != 0) return addresses;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    bool confined = false;
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next)
        confined |= wanted == Interfaces::of_the_job && is_named_by_user(each->ifa_name);
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        const auto address = SocketAddress::from(each->ifa_addr);
        if (address && (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING &&
            (!confined || is_named_by_user(each->ifa_name)))
            addresses.push_back(*address);
    }
    return addresses;
}

template <class Open>
Socket Socket::opened_by(Open open) {
    Socket opened;
    const std::lock_guard lock(open_sockets().mutex);
    opened.descriptor_ = FileDescriptor(open());
    if (opened) open_sockets().descriptors.insert(opened.get());
    return opened;
}

Socket::~Socket() {
    if (!descriptor_) return;
    const std::lock_guard lock(open_sockets().mutex);
    open_sockets().descriptors.erase(get());
    descriptor_ = {};
}

Socket Socket::listen(SocketAddress& address) {
    KernelAddress bound = for_kernel(address);
    Socket listener = opened_by([&] { return new_socket(bound.any.sa_family); });
    socklen_t size = sizeof bound;
    if (!listener || bind(listener.get(), &bound.any, size) != 0 ||
        ::listen(listener.get(), SOMAXCONN) != 0 ||
        getsockname(listener.get(), &bound.any, &size) != 0 ||
        fcntl(listener.get(), F_SETFL, O_NONBLOCK) != 0)
        return {};
    address = SocketAddress::from(&bound.any).value_or(address);
    return listener;
}

Socket Socket::connect(const SocketAddress& address, std::chrono::milliseconds limit) {
    const KernelAddress peer = for_kernel(address);
    Socket connection = opened_by([&] { return new_socket(peer.any.sa_family); });
    if (!connection) return {};
    connection.limit_waits(limit);
    const SignalsBlocked uninterrupted;
    if (::connect(connection.get(), &peer.any, sizeof peer) == 0) return connection;
    if (errno == EINPROGRESS) errno = ETIMEDOUT;
    return {};
}

Socket Socket::accept() const {
    return opened_by([&] { return accept4(get(), nullptr, nullptr, SOCK_CLOEXEC); });
}

Socket Socket::adopt(int descriptor) {
    return opened_by([&] { return descriptor; });
}

void Socket::limit_waits(std::chrono::milliseconds limit) const {
    const timeval time = {limit.count() / 1000, limit.count() % 1000 * 1000};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
        setsockopt(get(), SOL_SOCKET, option, &time, sizeof time);
}

bool Socket::send(std::string_view bytes) const {
    while (!bytes.empty()) {
        const auto sent =
            TEMP_FAILURE_RETRY(::send(get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
        if (sent <= 0) return false;
        bytes.remove_prefix(sent);
    }
    return true;
}

std::optional<std::string> Socket::receive(std::size_t size) const {
    std::string bytes(size, '\0');
    while (size > 0) {
        const auto got = TEMP_FAILURE_RETRY(recv(get(), &bytes[bytes.size() - size], size, 0));
        if (got == 0) errno = ECONNRESET;
        if (got <= 0) return {};
        size -= got;
    }
    return bytes;
}

std::optional<std::string> Socket::receive_field() const {
    constexpr std::size_t largest_field = 1 << 30;
    std::size_t size = 0;
    const std::optional<std::string> header = receive(sizeof size);
    if (!header) return {};
    std::memcpy(&size, header->data(), sizeof size);
    return size <= largest_field ? receive(size) : std::nullopt;
}

bool Socket::receive_some(std::string& bytes, std::size_t most) const {
    const std::size_t before = bytes.size();
    bytes.resize(most);
    const auto got = recv(get(), &bytes[before], most - before, MSG_DONTWAIT);
    bytes.resize(before + std::max<ssize_t>(got, 0));
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace isomer::bootstrap
