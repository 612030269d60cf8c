#include "runtime/messages/staging.hpp"

#include "base/cpu.hpp"
#include "bootstrap/library_thread.hpp"
#include "spml/transport.hpp"

namespace isomer::runtime {

using namespace std::chrono_literals;

Staging::Staging(std::size_t buffer_size, Send send, std::function<void()> after_sending)
    : buffer_size_(buffer_size),
      send_(std::move(send)),
      after_sending_(std::move(after_sending)),
      thread_(bootstrap::start_library_thread("isomer-messages",
                                              std::bind_front(&Staging::send_stragglers, this))) {}

void Staging::open(isomer_cursor& cursor, std::uint64_t limit) {
    const std::lock_guard lock(mutex_);
    auto entry = open_.find(&cursor);
    if (entry != open_.end()) {
        send_and_close(cursor, entry->second);
    } else if (spare_.empty()) {
        entry =
            open_
                .emplace(&cursor, Buffer{std::make_unique_for_overwrite<std::byte[]>(buffer_size_)})
                .first;
    } else {
        spare_.back().key() = &cursor;
        entry = open_.insert(std::move(spare_.back())).position;
        spare_.pop_back();
    }
    Buffer& buffer = entry->second;
    buffer.start = buffer.sent = buffer.written = cursor.written;
    cursor.origin = reinterpret_cast<std::uintptr_t>(buffer.bytes.get()) - cursor.written;
    cursor.published = &buffer.written;
    __atomic_store_n(&cursor.limit, limit, __ATOMIC_RELAXED);
    if (std::exchange(is_asleep_, false)) woken_.notify_one();
}

void Staging::flush_open() {
    const std::lock_guard lock(mutex_);
    while (!open_.empty()) {
        send_and_close(*open_.begin()->first, open_.begin()->second);
        spare_.push_back(open_.extract(open_.begin()));
    }
}

bool Staging::send_and_close(isomer_cursor& cursor, Buffer& buffer) {
    __atomic_store_n(&cursor.limit, 0, __ATOMIC_RELAXED);
    const std::uint64_t end = __atomic_load_n(&buffer.written, __ATOMIC_ACQUIRE);
    const std::uint64_t first = std::exchange(buffer.sent, end);
    if (end != first) send_(cursor, first, {&buffer.bytes[first - buffer.start], end - first});
    return end != first;
}

// A closed cursor's next frame opens it again, which ends the long sleep. That has a time limit
// too, as a frame may have been half written when its cursor was closed.
void Staging::send_stragglers(const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_);;) {
        woken_.wait_for(lock, stop, 1ms + open_.size() * spml::hold_for_each_peer,
                        [] { return false; });
        if (stop.stop_requested()) return;
        bool has_sent = false;
        for (auto& [cursor, buffer] : open_) has_sent |= send_and_close(*cursor, buffer);
        if (has_sent) {
            after_sending_();
        } else {
            is_asleep_ = true;
            woken_.wait_for(lock, stop, 100ms, [&] { return !is_asleep_; });
            is_asleep_ = false;
        }
    }
}

}  // namespace isomer::runtime
