// An active message as it lies in a ring: a header, the arguments, and then a medium message's
// payload or a long message's Delivery.
#pragma once

#include <isomer/extension_types.h>

#include <cstring>
#include <span>

#include "runtime/messages/rings.hpp"

namespace isomer::runtime {

enum class FrameKind : std::uint8_t {
    carried,    // A short or medium message.
    delivered,  // A long one.
    probe,      // Echoed by the library, behind the replies to all earlier requests.
};

struct FrameHeader {
    std::uint32_t handler;
    FrameKind kind;
    std::uint8_t argument_count;
    std::uint16_t body_size;

    std::size_t body_offset() const {
        return sizeof *this + argument_count * sizeof(std::uint64_t);
    }
    std::size_t frame_size() const { return body_offset() + align_up(body_size, 8); }
};

// Where a long message's payload was put.
struct Delivery {
    spml::Location dest;
    std::size_t size;
};

static_assert(sizeof(FrameHeader) + SHMEMX_AM_MAX_ARGS * sizeof(std::uint64_t) +
                  SHMEMX_AM_MAX_MEDIUM <=
              Rings::largest_frame);

// A frame that is yet to be written.
struct Outgoing {
    FrameHeader header;
    const std::uint64_t* arguments = nullptr;
    const void* body = nullptr;
    const void* long_payload = nullptr;

    void write_to(std::byte* frame) const {
        std::memcpy(frame, &header, sizeof header);
        // Word by word, which for so few is quicker than a call of memcpy.
        for (std::size_t i = 0; i < header.argument_count; ++i) {
            spml::shm::copy(frame + sizeof header + i * sizeof *arguments, &arguments[i],
                            sizeof *arguments);
        }
        if (header.body_size > 0) std::memcpy(frame + header.body_offset(), body, header.body_size);
    }
};

}  // namespace isomer::runtime
