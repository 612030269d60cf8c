// Connects this PE to the others: maps those on its host, and opens a transport for the rest.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "runtime/roster.hpp"
#include "spml/route.hpp"
#include "spml/shake/shaker.hpp"

namespace isomer::runtime {

class Wiring {
public:
    // Collective.
    Wiring(const Settings& settings, bootstrap::Launcher& launcher, const Roster& roster,
           memheap::SegmentTable& segments);

    spml::Paths paths() const { return paths_; }
    std::span<const int> island_of() const { return island_of_; }
    unsigned segments_with_cpu_atomics() const { return segments_with_cpu_atomics_; }

    // What shmem_ptr may hand out, whichever way the library's own operations go.
    const spml::PeerMap& mapped() const { return mapped_; }
    // The address for shmem_ptr to hand out, or null.
    std::byte* pointer_to(spml::Target target);
    // Whether the program has a pointer to a PE that operations reach through the transport, so
    // that a fence must complete them.
    bool stores_can_overtake() const { return stores_overtake_.load(std::memory_order_relaxed); }
    // One line for each way in which PEs are reached, with the reason.
    std::vector<std::string> explain() const;

private:
    void map_neighbours(bootstrap::Launcher& launcher, const memheap::Layout& layout);
    void shake(bootstrap::Launcher& launcher);

    const Settings& settings_;
    const Roster& roster_;
    int my_pe_;
    std::vector<memheap::Mapping> neighbour_files_;
    spml::PeerMap nobody_;
    spml::PeerMap only_me_;
    spml::PeerMap mapped_;
    std::vector<int> island_of_;
    unsigned segments_with_cpu_atomics_ = 0;
    std::unique_ptr<spml::Transport> transport_;
    std::unique_ptr<spml::shake::Shaker> shaker_;
    spml::Paths paths_{};
    std::atomic<bool> stores_overtake_ = false;
};

}  // namespace isomer::runtime
