#include "bootstrap/host_ring.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <random>

#include "base/error.hpp"

namespace isomer::bootstrap {
namespace {

constexpr std::size_t token_size = 32;

std::string random_token() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

// `attach` is bind or connect. Neither waits.
FileDescriptor socket_at(std::string_view token, decltype(connect) attach) {
    sockaddr_un address = {AF_UNIX, {}};
    fmt::format_to(address.sun_path + 1, "isomer-{}", token);
    FileDescriptor opened(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (attach(opened.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return {};
    return opened;
}

// A message that is a descriptor.
struct Envelope {
    char byte = 0;
    iovec body = {&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> rights{};
    msghdr header = {nullptr, 0, &body, 1, rights.data(), rights.size(), 0};
};

}  // namespace

std::string HostRing::random_address() { return random_token() + random_token(); }

void HostRing::listen(std::string_view address) {
    secret_ = address.substr(token_size);
    listener_ = socket_at(address.substr(0, token_size), bind);
    ::listen(listener_.get(), SOMAXCONN);
}

void HostRing::connect(std::string_view next_address) {
    next_ = socket_at(next_address.substr(0, token_size), ::connect);
    // Should that PE have died, anybody may have taken its name.
    ucred owner{};
    socklen_t size = sizeof owner;
    if (getsockopt(next_.get(), SOL_SOCKET, SO_PEERCRED, &owner, &size) != 0 ||
        owner.uid != geteuid() || fcntl(next_.get(), F_SETFL, 0) != 0 ||
        ::send(next_.get(), &next_address[token_size], token_size, MSG_NOSIGNAL) != token_size) {
        next_ = {};
    }
}

void HostRing::accept() {
    std::string said(token_size, '\0');
    while ((previous_ = FileDescriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)))) {
        if (recv(previous_.get(), said.data(), said.size(), MSG_DONTWAIT) == token_size &&
            said == secret_) {
            break;
        }
    }
    listener_ = {};
}

void HostRing::share(int descriptor, FunctionRef<void(int, int)> visit) {
    if (size_ > 1 && !send(descriptor)) return hang_up();
    for (int steps = 1; steps < size_; ++steps) {
        const FileDescriptor received = receive();
        if (!received || (steps < size_ - 1 && !send(received.get()))) return hang_up();
        visit((place_ + size_ - steps) % size_, received.get());
    }
}

// A file goes round once for each PE to add its value, after its length, and again to show that it
// is complete. That takes two messages from each PE, however many there are.
std::vector<std::string> HostRing::gather(std::string_view mine) {
    const FileDescriptor file =
        place_ == 0 ? FileDescriptor(memfd_create("isomer-exchange", MFD_CLOEXEC)) : receive();
    std::size_t length = mine.size();
    const std::string entry = std::string(reinterpret_cast<char*>(&length), sizeof length) += mine;
    if (write(file.get(), entry.data(), entry.size()) != std::ssize(entry) || !send(file.get()) ||
        !receive() || (next_place() != 0 && !send(file.get()))) {
        hang_up();
        return {};
    }

    std::string all(lseek(file.get(), 0, SEEK_CUR), '\0');
    if (pread(file.get(), all.data(), all.size(), 0) != std::ssize(all))
        fail_with_errno("could not read what this host's PEs exchanged");
    std::vector<std::string> values;
    for (std::size_t at = 0; at < all.size(); at += sizeof length + length) {
        std::memcpy(&length, &all[at], sizeof length);
        values.push_back(all.substr(at + sizeof length, length));
    }
    return values;
}

bool HostRing::send(int descriptor) const {
    Envelope envelope;
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    // A user can have only as many descriptors on their way as ulimit -n allows one process.
    for (int patience_in_ms = 5000; patience_in_ms > 0; --patience_in_ms) {
        if (TEMP_FAILURE_RETRY(sendmsg(next_.get(), &envelope.header, MSG_NOSIGNAL)) > 0)
            return true;
        if (errno != ETOOMANYREFS) break;
        usleep(1000);
    }
    return false;
}

FileDescriptor HostRing::receive() const {
    Envelope envelope;
    int descriptor = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(previous_.get(), &envelope.header, MSG_CMSG_CLOEXEC)) > 0) {
        if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header))
            std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    }
    return FileDescriptor(descriptor);
}

}  // namespace isomer::bootstrap
