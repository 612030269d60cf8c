// Every PE's address and memory keys. They are exchanged through the launcher, and a peer's are
// fetched when it is first used.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "bootstrap/launcher.hpp"
#include "memheap/segment_table.hpp"
#include "spml/link.hpp"

namespace isomer::spml::net {

// A segment is registered piece by piece as it grows, so that no page is pinned twice. The pieces
// are the same on every PE.
class Directory {
public:
    Directory(bootstrap::Launcher& launcher, const memheap::SegmentTable& segments, Link& link)
        : launcher_(launcher), segments_(segments), link_(link) {}

    // Peers reach the library's own flags and mailboxes by messages alone.
    static bool is_registered(const memheap::Segment& segment) {
        return segment.is_writable() && segment.kind != memheap::MemoryKind::control;
    }

    // Registers what the first `size` bytes add to the segment. Throws if the link refuses.
    void prepare(memheap::Segment& segment, std::size_t size);
    void abandon_prepared() { prepared_.clear(); }
    // Collective, with the same pieces prepared everywhere. The first call carries the address.
    void publish(const std::string& my_address = {});

    // Any thread may call the rest.
    std::string address_of(int pe) { return field_of(pe, first_exchange_, 0); }

    struct Piece {
        std::size_t begin;
        std::size_t end;
        std::string key;
    };
    Piece piece_at(int pe, Location location);
    // How much of a local buffer lies within one piece, or zero if it is not in one.
    std::size_t within_one_piece(const void* address, std::size_t size);

private:
    struct Prepared {
        memheap::Segment* segment;
        std::size_t end;
        std::unique_ptr<Registration> registration;
    };

    std::string field_of(int pe, const std::string& exchange, unsigned index);

    bootstrap::Launcher& launcher_;
    const memheap::SegmentTable& segments_;
    Link& link_;
    std::vector<Prepared> prepared_;
    std::vector<std::unique_ptr<Registration>> published_;
    std::string first_exchange_;
    std::mutex keys_mutex_;
};

}  // namespace isomer::spml::net
