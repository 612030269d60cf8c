// Frames that a ring has no room for, and whose sender cannot wait: a handler's, and the parts of a
// large message.
#pragma once

#include <deque>
#include <map>

#include "runtime/messages/frame.hpp"
#include "runtime/messages/rings.hpp"

namespace isomer::runtime {

class Backlog {
public:
    explicit Backlog(RingKind ring) : ring_(ring) {}

    std::size_t size() const { return size_; }  // In bytes.
    bool has_frames_for(int pe) const { return size_ > 0 && words_.contains(pe); }
    std::size_t size_for(int pe) const {
        return has_frames_for(pe) ? words_.at(pe).size() * word : 0;
    }
    // The PE that it has most for. It must not be empty.
    int main_target() const {
        return std::ranges::max_element(words_, {}, [](auto& each) { return each.second.size(); })
            ->first;
    }

    // Frames for one PE keep their order, so that PE's cursor stays closed while it has any here.
    void send(Rings& rings, int pe, const Outgoing& message) {
        const std::size_t size = message.size();
        isomer_cursor& cursor = rings.cursor(pe, ring_);
        if (isomer_has_room(&cursor, size) != 0 ||
            (!has_frames_for(pe) && rings.open(pe, ring_, size)))
            return Rings::append(cursor, size, [&](std::byte* frame) { message.write_to(frame); });
        Rings::close(cursor);
        std::array<std::uint64_t, Rings::largest_frame / word> frame;
        message.write_to(reinterpret_cast<std::byte*>(frame.data()));
        std::deque<std::uint64_t>& words = words_[pe];
        words.insert(words.end(), frame.begin(), frame.begin() + size / word);
        size_ += size;
    }

    // Moves to the rings what they have room for. False if that was nothing.
    bool drain(Rings& rings) {
        const std::size_t before = size_;
        for (auto each = words_.begin(); each != words_.end();) {
            drain(rings, each->first, each->second);
            each = each->second.empty() ? words_.erase(each) : std::next(each);
        }
        return size_ != before;
    }

private:
    static constexpr std::size_t word = sizeof(std::uint64_t);

    void drain(Rings& rings, int pe, std::deque<std::uint64_t>& words) {
        isomer_cursor& cursor = rings.cursor(pe, ring_);
        while (!words.empty()) {
            const std::size_t size =
                FrameHeader(reinterpret_cast<std::byte*>(&words[0])).frame_size();
            if (isomer_has_room(&cursor, size) == 0 && !rings.open(pe, ring_, size)) break;
            Rings::append(cursor, size, [&](std::byte* frame) {
                std::copy_n(words.begin(), size / word, reinterpret_cast<std::uint64_t*>(frame));
            });
            words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(size / word));
            size_ -= size;
        }
        Rings::close(cursor);
    }

    RingKind ring_;
    std::map<int, std::deque<std::uint64_t>> words_;  // By PE.
    std::size_t size_ = 0;
};

}  // namespace isomer::runtime
