#include "spml/net/network.hpp"

#include <algorithm>

#include "base/threads.hpp"
#include "spml/net/native_channel.hpp"
#include "spml/net/packed_channel.hpp"
#include "spml/net/plugin.hpp"
#include "spml/net/progress_thread.hpp"

namespace isomer::spml::net {
namespace {

class Network final : public Transport {
public:
    Network(const Settings& settings, bootstrap::Launcher& launcher,
            memheap::SegmentTable& segments)
        : launcher_(launcher),
          segments_(segments),
          device_atomics_(settings.atomics == AtomicsMode::device),
          link_(open_link(settings.spml,
                          {launcher.n_pes(), std::ssize(launcher.host_pes()) == launcher.n_pes(),
                           device_atomics_})),
          native_(settings.rma == RmaMode::native || (settings.rma == RmaMode::automatic &&
                                                      (link_->offloads_rma() || device_atomics_))),
          directory_(launcher, segments, *link_),
          progress_(std::in_place, alarm_, settings.link_timeout) {
        segments.heap().pinned = link_->offloads_rma();
        first_port_ = add_port().get();
        directory_.publish(first_port_->address());
        progress_->add(*first_port_);
    }

    std::unique_ptr<Channel> open_channel(ChannelUse use) override {
        const std::lock_guard lock(ports_mutex_);
        std::shared_ptr<Port> port = use == ChannelUse::exclusive ? least_used_port() : ports_[0];
        if (!native_ || use == ChannelUse::ordered) {
            return std::make_unique<PackedChannel>(std::move(port), use);
        }
        return std::make_unique<NativeChannel>(std::move(port), use, *link_, device_atomics_);
    }

    void poll() override {
        const auto poll_if_free = [](Port& port) {
            if (const std::unique_lock lock(port, std::try_to_lock); lock) port.poll();
        };
        // The note may date from an earlier init, so it is only trusted if the port is ours.
        const Port* holding = std::exchange(PackedChannel::holding_port, nullptr);
        if (holding != nullptr && holding != first_port_) {
            for (Port* port : progress_->ports()) {
                if (port == holding) poll_if_free(*port);
            }
        }
        poll_if_free(*first_port_);
    }

    std::uint64_t traffic() const override { return first_port_->packets_received(); }

    bool settled() override { return std::ranges::all_of(progress_->ports(), &Port::settled); }

    void request_flush(int pe) override {
        const std::lock_guard lock(*first_port_);
        first_port_->send_bare(first_port_->stream_to(pe), RecordKind::flush_streams);
    }

    void heap_grew() override { directory_.publish(first_port_->address()); }

    // The progress thread serves the other PEs through the first two barriers. Connections are only
    // closed, with their workers, after the third: to a PE that still polls, that is a failure.
    void shut_down() override {
        for (const auto& port : ports_) port->drain();
        launcher_.barrier();
        for (const auto& port : ports_) port->fall_silent();
        launcher_.barrier();
        progress_.reset();
        launcher_.barrier();
    }

    std::string description() const override {
        return fmt::format("{}, with {} operations", link_->description(),
                           native_ ? "native" : "packed");
    }

private:
    const std::shared_ptr<Port>& add_port() {
        const PortEnvironment environment = {
            launcher_.my_pe(), launcher_.n_pes(), segments_, *link_, directory_, alarm_};
        return ports_.emplace_back(std::make_shared<Port>(environment, ports_.size()));
    }

    // Ports outlive their contexts, so that peers keep one connection to each.
    std::shared_ptr<Port> least_used_port() {
        const auto least = std::ranges::min_element(ports_.begin() + 1, ports_.end(), {},
                                                    &std::shared_ptr<Port>::use_count);
        const bool unused = least != ports_.end() && least->use_count() == 1;
        if (unused || ports_.size() == ProgressThread::most_ports) return *least;
        progress_->add(*add_port());
        return ports_.back();
    }

    bootstrap::Launcher& launcher_;
    memheap::SegmentTable& segments_;
    bool device_atomics_;
    std::unique_ptr<Link> link_;
    bool native_;
    Directory directory_;
    Alarm alarm_;
    std::mutex ports_mutex_;
    std::vector<std::shared_ptr<Port>> ports_;
    Port* first_port_ = nullptr;
    std::optional<ProgressThread> progress_;
};

}  // namespace

std::unique_ptr<Transport> open_network(const Settings& settings, bootstrap::Launcher& launcher,
                                        memheap::SegmentTable& segments) {
    const LibraryThreadScope transport_threads;
    return std::make_unique<Network>(settings, launcher, segments);
}

}  // namespace isomer::spml::net
