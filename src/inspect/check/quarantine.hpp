// Leaves a gap after each block of the heap, and is slow to reuse one, so that an overrun or a use
// after free does not land in another block. Both give way when memory runs short. Gaps and freed
// blocks hold a pattern that a plain store disturbs, and AddressSanitizer is told of them.
#pragma once

#include <deque>

#include "inspect/check/objects.hpp"
#include "runtime/heap.hpp"

namespace isomer::inspect::check {

class Quarantine final : public runtime::Heap::Guard {
public:
    Quarantine(runtime::Heap& heap, const Objects& objects) : heap_(heap), objects_(objects) {
        heap.set_guard(this);
    }
    ~Quarantine() override;

    void* make(std::size_t size, bool is_new, FunctionRef<void*(std::size_t)> attempt) override;
    void keep(void* block) override;
    bool has_just_kept(const void* block) const override {
        return !kept_.empty() && kept_.back() == block;
    }

    // These take the program's blocks, and pass over those of spaces.
    void seal_gap(const void* block, std::size_t size);
    void seal_if_kept(const void* block);
    // These two throw if a seal has been broken.
    void unseal(const void* block);
    void verify_all() const;

private:
    bool is_in_heap(const void* block) const;
    void seal(const void* block, std::size_t from);
    void verify(std::span<const std::byte> sealed) const;
    void reuse_oldest();

    runtime::Heap& heap_;
    const Objects& objects_;
    std::deque<void*> kept_;                             // The oldest first.
    std::map<const void*, std::span<std::byte>> seals_;  // By block.
};

}  // namespace isomer::inspect::check
