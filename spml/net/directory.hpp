// Every PE's address and memory keys. They are exchanged through the launcher, and a peer's are
// fetched when it is first used.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "bootstrap/launcher.hpp"
#include "memheap/segment_table.hpp"
#include "spml/link.hpp"

namespace isomer::spml::net {

class Directory {
public:
    Directory(bootstrap::Launcher& launcher, const memheap::SegmentTable& segments, Link& link)
        : launcher_(launcher), segments_(segments), link_(link) {}

    // Collective. Registers the segments that are new or have grown, and publishes the entry.
    void publish(const std::string& my_address);

    // Rises with each `publish`: keys fetched earlier do not cover the newest part of the heap.
    unsigned generation() const { return generation_.load(std::memory_order_acquire); }
    std::string address_of(int pe) { return field_of(pe, 0); }
    std::string key_of(int pe, unsigned segment) { return field_of(pe, 1 + segment); }

private:
    std::string field_of(int pe, unsigned index);

    bootstrap::Launcher& launcher_;
    const memheap::SegmentTable& segments_;
    Link& link_;
    std::vector<std::string> keys_;
    std::mutex name_mutex_;
    std::string name_;
    std::atomic<unsigned> generation_ = 0;
};

}  // namespace isomer::spml::net
