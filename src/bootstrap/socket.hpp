// TCP sockets, for the connections that start a job where PMIx does not.
#pragma once

#include <netinet/in.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_descriptor.hpp"

namespace isomer::bootstrap {

// An IPv4 address is held in its mapped form.
struct SocketAddress {
    in6_addr host;
    std::uint16_t port;  // In network order.

    static std::optional<SocketAddress> from(const sockaddr* address);
    std::string text() const;
};

// The job's interfaces are those that UCX_NET_DEVICES or FI_TCP_IFACE names, or else all.
enum class Interfaces : std::uint8_t { loopback, of_the_job, all };
// Loopback is always there, and first.
std::vector<SocketAddress> own_addresses(Interfaces wanted);

// A child of fork does not inherit it, so its closing shows that this process has ended.
class Socket {
public:
    Socket() = default;
    Socket(Socket&&) = default;
    Socket& operator=(Socket other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~Socket();

    // These three give an empty socket if they fail, and leave the reason in errno.
    static Socket listen(SocketAddress& address);  // Chooses the port.
    static Socket connect(const SocketAddress& address, std::chrono::milliseconds limit);
    Socket accept() const;  // Does not wait.
    static Socket adopt(int descriptor);

    int get() const { return descriptor_.get(); }
    explicit operator bool() const { return static_cast<bool>(descriptor_); }

    void limit_waits(std::chrono::milliseconds limit) const;  // Zero is no limit.
    bool send(std::string_view bytes) const;
    std::optional<std::string> receive(std::size_t size) const;
    // A size and then that many bytes, as as_field writes them.
    std::optional<std::string> receive_field() const;
    // Appends what has arrived, up to a total of `most`. False once the connection has closed.
    bool receive_some(std::string& bytes, std::size_t most) const;

private:
    template <class Open>
    static Socket opened_by(Open open);

    FileDescriptor descriptor_;
};

}  // namespace isomer::bootstrap
