// Some PEs of a job of any size, in this process, joined by the simulated link.
#pragma once

#include <barrier>
#include <map>
#include <thread>

#include "spml/net/network.hpp"
#include "spml/route.hpp"
#include "tests/simulated/link.hpp"

namespace isomer::simulated {

// How the job's transport is set.
enum class Mode { packed, native, device_atomics };

class Job {
public:
    static constexpr std::size_t reserve = 64 * MiB;

    // Each of `pes` gets a heap of its own, added to its table once the network is up.
    Job(const Conduct& conduct, Mode mode, const std::vector<int>& pes = {0, 1}, int n_pes = 2,
        std::chrono::milliseconds link_timeout = {});
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job();

    // Collective on every PE's behalf. Says on how many of them the heap grew.
    int grow(std::size_t size);
    // Has every PE forget its heap's registrations, and make them again in one piece.
    void register_afresh();
    std::size_t published() const { return published_.size(); }

    spml::Paths paths(int pe) const;
    spml::Route route(int pe) const { return {paths(pe), spml::ChannelUse::shared}; }
    spml::Target at(int pe, std::size_t offset) const;
    std::byte* memory(int pe, std::size_t offset = 0) const;
    std::uint64_t word(int pe, std::size_t offset) const {
        return __atomic_load_n(reinterpret_cast<std::uint64_t*>(memory(pe, offset)),
                               __ATOMIC_ACQUIRE);
    }

    // Calls `use(wires)` with the links held still.
    auto with_wires(auto use) {
        const std::lock_guard lock(wires_.mutex);
        return use(wires_);
    }

private:
    class Launcher;
    struct Pe;

    void on_every_pe(FunctionRef<void(Pe&)> work);

    Wires wires_;
    std::barrier<> everyone_;
    std::mutex published_mutex_;
    std::map<std::pair<int, std::string>, std::string> published_;
    std::map<int, std::unique_ptr<Pe>> pes_;
};

// Waits as a program that makes no call would.
void spin_until(auto done) {
    while (!done()) std::this_thread::yield();
}

}  // namespace isomer::simulated
