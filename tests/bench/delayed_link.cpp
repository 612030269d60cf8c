// A link that is UCX's, except that no message is received until LINK_DELAY_US after it was sent.
// measure_overlap puts it in that plug-in's place, and names the real one in REAL_LINK.
#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <chrono>
#include <cstring>
#include <deque>
#include <vector>

#include "base/file_descriptor.hpp"
#include "spml/link.hpp"

namespace isomer::spml {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

const char* setting(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set");
    return value;
}

// Test hosts share a clock, so a message can say when it was sent.
class StampingEndpoint final : public Endpoint {
public:
    explicit StampingEndpoint(std::unique_ptr<Endpoint> inner) : inner_(std::move(inner)) {}

    void send(const MessageParts& parts, Pending& /*pending*/) override {
        while (!copies_.empty() && copies_.front().pending.count == 0) copies_.pop_front();
        Copy& copy = copies_.emplace_back();
        const Clock::time_point now = Clock::now();
        const Bytes stamp = std::as_bytes(std::span(&now, 1));
        copy.bytes = std::vector(stamp.begin(), stamp.end());
        for (const auto& [data, size] : parts)
            copy.bytes.insert(copy.bytes.end(), data, data + size);
        copy.parts[0] = {copy.bytes.data(), copy.bytes.size()};
        inner_->send(copy.parts, copy.pending);
    }
    std::unique_ptr<RemoteSegment> unpack(std::string_view key) override {
        return inner_->unpack(key);
    }
    void flush(Pending& pending) override { inner_->flush(pending); }

private:
    struct Copy {
        std::vector<std::byte> bytes;
        MessageParts parts{};
        Pending pending;
    };

    std::unique_ptr<Endpoint> inner_;
    std::deque<Copy> copies_;
};

class DelayedWorker final : public Worker, private Receiver {
public:
    DelayedWorker(Link& link, Receiver& receiver)
        : receiver_(receiver), inner_(link.open_worker(*this)) {
        watch(timer_.get());
    }

    std::string address() const override { return inner_->address(); }
    std::unique_ptr<Endpoint> connect(std::string_view to) override {
        return std::make_unique<StampingEndpoint>(inner_->connect(to));
    }

    bool progress() override {
        bool moved = inner_->progress();
        for (; !held_.empty() && held_.front().due <= Clock::now(); held_.pop_front()) {
            receiver_.receive(held_.front().message);
            moved = true;
        }
        return moved;
    }

    int arm() override {
        const int descriptor = inner_->arm();
        if (descriptor < 0) return -1;
        if (!std::exchange(watching_, true)) watch(descriptor);
        const Clock::duration due = held_.empty() ? 0s : held_.front().due.time_since_epoch();
        const itimerspec alarm = {{}, {due / 1s, due % 1s / 1ns}};
        timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &alarm, nullptr);
        return events_.get();
    }

private:
    struct Held {
        Clock::time_point due;
        std::vector<std::byte> message;
    };

    void receive(Bytes message) noexcept override {
        Clock::time_point sent;
        std::memcpy(&sent, message.data(), sizeof sent);
        held_.push_back({sent + delay_, {message.begin() + sizeof sent, message.end()}});
    }
    void watch(int descriptor) {
        epoll_event event = {EPOLLIN, {}};
        epoll_ctl(events_.get(), EPOLL_CTL_ADD, descriptor, &event);
    }

    std::chrono::microseconds delay_{std::stol(setting("LINK_DELAY_US"))};
    Receiver& receiver_;
    std::deque<Held> held_;
    FileDescriptor timer_{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
    FileDescriptor events_{epoll_create1(EPOLL_CLOEXEC)};
    bool watching_ = false;
    std::unique_ptr<Worker> inner_;
};

class DelayedLink final : public Link {
public:
    explicit DelayedLink(Link* inner) : inner_(inner) {}

    std::unique_ptr<Worker> open_worker(Receiver& receiver) override {
        return std::make_unique<DelayedWorker>(*inner_, receiver);
    }
    std::unique_ptr<Registration> register_memory(Bytes memory) override {
        return inner_->register_memory(memory);
    }
    LinkTraits traits() const override { return inner_->traits(); }
    std::string description() const override { return inner_->description() + ", delayed"; }

private:
    std::unique_ptr<Link> inner_;
};

}  // namespace

extern "C" Link* isomer_open_link(const LinkOptions& options) {
    void* real = dlopen(setting("REAL_LINK"), RTLD_NOW | RTLD_NODELETE);
    if (real == nullptr) throw std::runtime_error(dlerror());
    return new DelayedLink(reinterpret_cast<LinkFactory>(dlsym(real, link_factory_name))(options));
}

}  // namespace isomer::spml
