#include "spml/net/network.hpp"

#include <algorithm>
#include <filesystem>

#include "base/limits.hpp"
#include "base/standard_io.hpp"
#include "base/threads.hpp"
#include "spml/net/native_channel.hpp"
#include "spml/net/packed_channel.hpp"
#include "spml/net/progress_thread.hpp"

namespace isomer::spml::net {
namespace {

class Network final : public Transport {
public:
    Network(const Settings& settings, bootstrap::Launcher& launcher,
            const memheap::SegmentTable& segments, std::unique_ptr<Link> link, std::uint64_t secret)
        : launcher_(launcher),
          segments_(segments),
          secret_(secret),
          debug_(settings.debug),
          link_(std::move(link)),
          native_(settings.rma == RmaMode::native ||
                  (settings.rma == RmaMode::automatic &&
                   (link_->traits().offloads_rma || settings.atomics == AtomicsMode::device))),
          native_atomics_(settings.atomics == AtomicsMode::device && link_->traits().has_atomics),
          direct_peers_(settings.gather_above / 8),
          registered_memory_(segments, *link_),
          progress_(std::in_place, doorbell_, settings.link_timeout) {
        if (settings.shortcut && std::cmp_greater(launcher.n_pes(), settings.gather_above))
            gateways_ = std::make_unique<Gateways>(segments);
        first_port_ = add_port().get();
        for (const auto& segment : segments.all()) {
            if (RegisteredMemory::is_registered(*segment))
                registered_memory_.grow(*segment, segment->size());
        }
        addresses_ =
            launcher.exchange(first_port_->streams().address(), bootstrap::Launcher::Audience::job);
        progress_->add(*first_port_);
    }

    std::unique_ptr<Channel> open_channel(ChannelUse use) override {
        const std::lock_guard lock(ports_mutex_);
        std::shared_ptr<Port> port = use == ChannelUse::exclusive ? least_used_port() : ports_[0];
        if (!native_ || use == ChannelUse::ordered) {
            return std::make_unique<PackedChannel>(std::move(port), use);
        }
        return std::make_unique<NativeChannel>(std::move(port), use, native_atomics_);
    }

    void poll() override {
        const auto poll_if_free = [](Port& port) {
            if (const std::unique_lock lock(port, std::try_to_lock); lock) port.poll();
        };
        // That pointer may date from an earlier init, so it is only used if it is one of our ports.
        const Port* holding = std::exchange(PackedChannel::holding_port, nullptr);
        if (holding != nullptr && holding != first_port_) {
            for (Port* port : progress_->ports()) {
                if (port == holding) poll_if_free(*port);
            }
        }
        poll_if_free(*first_port_);
    }

    void serve_arrivals() override { first_port_->serve_arrivals(); }

    std::uint64_t traffic() const override { return first_port_->streams().packets_received(); }

    void on_arrivals(std::function<void()> wake) override {
        first_port_->on_arrivals(std::move(wake));
    }

    bool settled() override { return std::ranges::all_of(progress_->ports(), &Port::settled); }

    void request_flush(int pe) override {
        const std::lock_guard lock(*first_port_);
        PacketStreams& streams = first_port_->streams();
        streams.outbox().send_bare(streams.to(pe), RecordKind::flush_streams);
        streams.transmit();
    }

    bool extend(memheap::Segment& segment, std::size_t size,
                FunctionRef<bool(bool)> all_agree) override {
        const bool on_gpu = segment.is_on_gpu();
        if (on_gpu && !(native_ && link_->traits().offloads_rma)) segment.has_keys = false;
        if (!segment.has_keys) return true;
        const std::size_t before = registered_memory_.registered_size(segment);
        bool grown = true;
        try {
            registered_memory_.grow(segment, size);
        } catch (const Error& refusal) {
            if (debug_) say(fmt::format("isomer: PE {}: {}", launcher_.my_pe(), refusal.what()));
            grown = false;
        }
        if (all_agree(grown)) return true;
        registered_memory_.shrink(segment, before);
        // A link that takes none of a GPU's memory can still carry it in messages.
        if (on_gpu && before == 0) segment.has_keys = false;
        return !segment.has_keys;
    }

    void retract(const memheap::Segment& segment) override {
        const std::lock_guard lock(ports_mutex_);
        for (const auto& port : ports_) port->forget(segment.number);
        registered_memory_.shrink(segment, 0);
    }

    // The progress thread serves the other PEs through the first two barriers. Connections are only
    // closed, with their workers, after the third: to a PE that still polls, that is a failure.
    void shut_down() override {
        for (const auto& port : ports_) port->drain();
        launcher_.barrier();
        for (const auto& port : ports_) port->stop_receiving();
        launcher_.barrier();
        progress_.reset();
        launcher_.barrier();
    }

    const Gateways* gateways() const override { return gateways_.get(); }

    std::string description() const override {
        return fmt::format("{}, with {} operations{}", link_->description(),
                           native_ ? "native" : "packed", gateways_ ? ", gathered by host" : "");
    }

private:
    const std::shared_ptr<Port>& add_port() {
        const SharedByPorts shared = {launcher_,  segments_, *link_,          registered_memory_,
                                      addresses_, secret_,   gateways_.get(), direct_peers_};
        return ports_.emplace_back(std::make_shared<Port>(shared, doorbell_, ports_.size()));
    }

    // Over sockets, each port comes to hold two descriptors for every peer, long after it opens. So
    // all ports together get at most a quarter of the limit, and half of what is left of it.
    bool can_afford_a_port() const {
        const rlim_t limit = limit_on(RLIMIT_NOFILE);
        std::error_code none_left;
        const std::size_t open =
            std::distance(std::filesystem::directory_iterator("/proc/self/fd", none_left), {});
        const std::size_t each = 16 + (link_->traits().offloads_rma ? 0 : 2 * launcher_.n_pes());
        const std::size_t needed = (ports_.size() + 1) * each;
        return !none_left && ports_.size() < ProgressThread::most_ports && 4 * needed <= limit &&
               open + 2 * needed <= limit;
    }

    // Ports outlive their contexts, so that peers keep one connection to each.
    std::shared_ptr<Port> least_used_port() {
        const auto least = std::ranges::min_element(ports_.begin() + 1, ports_.end(), {},
                                                    &std::shared_ptr<Port>::use_count);
        if (least != ports_.end() && least->use_count() == 1) return *least;
        if (!can_afford_a_port()) return least != ports_.end() ? *least : ports_[0];
        progress_->add(*add_port());
        return ports_.back();
    }

    bootstrap::Launcher& launcher_;
    const memheap::SegmentTable& segments_;
    std::uint64_t secret_;
    bool debug_;
    std::unique_ptr<Link> link_;
    bool native_;
    bool native_atomics_;
    std::unique_ptr<Gateways> gateways_;
    std::size_t direct_peers_;
    RegisteredMemory registered_memory_;
    std::string addresses_;
    Doorbell doorbell_;
    std::mutex ports_mutex_;
    std::vector<std::shared_ptr<Port>> ports_;
    Port* first_port_ = nullptr;
    std::optional<ProgressThread> progress_;
};

}  // namespace

std::unique_ptr<Transport> open_network(const Settings& settings, bootstrap::Launcher& launcher,
                                        const memheap::SegmentTable& segments,
                                        std::unique_ptr<Link> link, std::uint64_t secret) {
    const LibraryThreadScope transport_threads;
    return std::make_unique<Network>(settings, launcher, segments, std::move(link), secret);
}

}  // namespace isomer::spml::net
