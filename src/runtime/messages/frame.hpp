// An active message as it lies in a ring: a header, the arguments, and then the payload or a long
// message's Delivery. <isomer/inline.h> writes the first kind too.
#pragma once

#include <isomer/extension_types.h>

#include <cstring>
#include <optional>

#include "runtime/messages/ring_layout.hpp"
#include "spml/shm/access.hpp"

namespace isomer::runtime {

enum class FrameKind : std::uint8_t {
    carried,    // A whole message.
    delivered,  // A long one.
    part,       // Some of a payload that is too large for a frame.
    last_part,  // The rest of it, with the handler and the arguments.
    probe,      // Echoed by the library, behind the replies to all earlier requests.
    blocked,    // Passed on among PEs that cannot send. Its argument is the first of them.
    envelope,   // Its body is another frame, which is relayed.
};

// A PE's barriers part its requests into generations, which are numbered round and round. What a
// handler sends is of its message's generation, so a barrier need not wait for later traffic.
inline constexpr unsigned generations = 32;

// One word, built in a register. Loading whole what was just stored in parts would stall until the
// earlier frames had left this CPU.
class FrameHeader {
public:
    constexpr FrameHeader(FrameKind kind, std::uint64_t handler, std::uint64_t argument_count,
                          std::uint64_t body_size, std::uint64_t generation = 0)
        : bits_(handler << 32 | body_size << 16 | argument_count << 8 | generation << 3 |
                static_cast<std::uint8_t>(kind)) {}
    explicit FrameHeader(const std::byte* frame) { std::memcpy(&bits_, frame, sizeof bits_); }

    static FrameHeader envelope(int pe, std::size_t size) {
        return {FrameKind::envelope, static_cast<std::uint32_t>(pe), 0, size};
    }
    bool operator==(const FrameHeader&) const = default;

    FrameKind kind() const { return static_cast<FrameKind>(bits_ & 7); }
    unsigned generation() const { return bits_ >> 3 & (generations - 1); }
    std::size_t argument_count() const { return bits_ >> 8 & 0xff; }
    std::size_t body_size() const { return bits_ >> 16 & 0xffff; }
    std::size_t handler() const { return bits_ >> 32; }
    int addressee() const { return static_cast<int>(handler()); }  // Or, once relayed, its sender.

    std::size_t body_offset() const { return (1 + argument_count()) * sizeof bits_; }
    std::size_t frame_size() const { return body_offset() + align_up(body_size(), sizeof bits_); }

private:
    std::uint64_t bits_ = 0;
};

// Where a long message's payload was put.
struct Delivery {
    spml::Location dest;
    std::size_t size;
};

static_assert(2 * sizeof(FrameHeader) + SHMEMX_AM_MAX_ARGS * sizeof(std::uint64_t) +
                  SHMEMX_AM_MAX_MEDIUM <=
              RingLayout::largest_frame);

// A frame that is yet to be written.
struct Outgoing {
    FrameHeader header;
    const std::uint64_t* arguments = nullptr;
    const void* body = nullptr;
    std::optional<int> addressee = {};  // Of its envelope.

    std::size_t size() const { return (addressee ? sizeof header : 0) + header.frame_size(); }

    void write_to(std::byte* frame) const {
        if (addressee) {
            const FrameHeader envelope = FrameHeader::envelope(*addressee, header.frame_size());
            std::memcpy(std::exchange(frame, frame + sizeof envelope), &envelope, sizeof envelope);
        }
        std::memcpy(frame, &header, sizeof header);
        // Word by word, which for so few is quicker than a call of memcpy.
        for (std::size_t i = 0; i < header.argument_count(); ++i) {
            spml::shm::copy(frame + sizeof header + i * sizeof *arguments, &arguments[i],
                            sizeof *arguments);
        }
        if (header.body_size() > 0)
            std::memcpy(frame + header.body_offset(), body, header.body_size());
    }
};

}  // namespace isomer::runtime
