// Connects this PE to the others: maps those on its host, and opens a transport for the rest.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/roster.hpp"
#include "spml/net/plugin.hpp"
#include "spml/route.hpp"
#include "spml/shake/shaker.hpp"

namespace isomer::runtime {

class Wiring {
public:
    // Collective.
    Wiring(const Settings& settings, bootstrap::Launcher& launcher, const Roster& roster,
           memheap::SegmentTable& segments, spml::net::LinkOpener open_link);

    spml::Paths paths() const { return paths_; }

    // The address for shmem_ptr to hand out, or null.
    std::byte* pointer_to(spml::Target target);
    // One line for each way in which PEs are reached, with the reason.
    std::vector<std::string> explain() const;

private:
    void separate_programs(bootstrap::Launcher& launcher);
    void map_neighbours(bootstrap::Launcher& launcher);
    void shake(bootstrap::Launcher& launcher);

    const Settings& settings_;
    const Roster& roster_;
    int my_pe_;
    memheap::SegmentTable& segments_;
    memheap::Mapping neighbours_;  // Their files.
    std::unique_ptr<spml::Transport> transport_;
    std::unique_ptr<spml::shake::Shaker> shaker_;
    spml::Paths paths_{};
};

}  // namespace isomer::runtime
