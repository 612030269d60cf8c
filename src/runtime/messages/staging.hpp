// Frames for a PE on another host gather in a buffer, and go as one put. The writer takes no lock
// until a buffer is full. So that none waits on a program that has turned to other work, a thread
// sends what it finds about every millisecond, or less often if it has many buffers.
#pragma once

#include <isomer/types.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace isomer::runtime {

// One writing thread at a time.
class Staging {
public:
    // Sends the bytes of a cursor's ring that start at `position`. Either thread may call it.
    using Send = std::function<void(const isomer_cursor&, std::uint64_t position,
                                    std::span<const std::byte> frames)>;

    Staging(std::size_t buffer_size, Send send, std::function<void()> after_sending);

    // Sends what the cursor has gathered, and lets it write up to `limit`, which a buffer must
    // hold.
    void open(isomer_cursor& cursor, std::uint64_t limit);
    // Sends everything, and closes the cursors.
    void flush() {
        if (!open_.empty()) flush_open();
    }
    // Ends the thread, which must not use a transport that is shutting down.
    void stop() { thread_ = {}; }

private:
    struct Buffer {
        std::unique_ptr<std::byte[]> bytes;
        std::uint64_t start = 0;  // These three are positions in the ring.
        std::uint64_t sent = 0;
        std::uint64_t written = 0;  // The cursor publishes to it.
    };
    using Buffers = std::map<isomer_cursor*, Buffer>;

    void flush_open();
    bool send_and_close(isomer_cursor& cursor, Buffer& buffer);
    void send_stragglers(const std::stop_token& stop);

    std::size_t buffer_size_;
    Send send_;
    std::function<void()> after_sending_;
    std::mutex mutex_;  // The writer reads `open_` without it, as only the writer changes that.
    Buffers open_;
    std::vector<Buffers::node_type> spare_;
    bool is_asleep_ = false;
    std::condition_variable_any woken_;
    std::jthread thread_;
};

}  // namespace isomer::runtime
