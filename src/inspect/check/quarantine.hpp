// Leaves a gap after each block of the heap, and is slow to reuse one, so that an overrun or a use
// after free does not land in another block. Both give way when memory runs short.
#pragma once

#include "runtime/heap.hpp"

namespace isomer::inspect::check {

class Quarantine final : public runtime::Heap::Guard {
public:
    explicit Quarantine(runtime::Heap& heap) : heap_(heap) { heap.set_guard(this); }
    ~Quarantine() override { heap_.set_guard(nullptr); }

    void* make(std::size_t size, bool is_new, FunctionRef<void*(std::size_t)> attempt) override {
        if (size > heap_.limit()) return nullptr;
        void* block = attempt(size + memheap::Allocator::granule);
        while (block == nullptr && !kept_.empty()) reuse_oldest();
        if (block == nullptr) block = attempt(size);
        // Fresh memory is zero, and so would pass for a pSync that had been initialised.
        if (is_new && block != nullptr && size == SHMEM_SYNC_SIZE * sizeof(long))
            static_cast<unsigned long*>(block)[SHMEM_SYNC_SIZE - 1] = 0xa5a5a5a5a5a5a5a5;
        return block;
    }

    void keep(void* block) override {
        constexpr std::size_t most_blocks = 256;
        constexpr std::size_t most_bytes = 16 * MiB;
        kept_.push_back(block);
        kept_bytes += heap_.size_of(block);
        while (kept_.size() > most_blocks || kept_bytes > most_bytes) reuse_oldest();
    }

private:
    void reuse_oldest() {
        kept_bytes -= heap_.size_of(kept_.front());
        heap_.reuse(kept_.front());
        kept_.erase(kept_.begin());
    }

    runtime::Heap& heap_;
    std::vector<void*> kept_;  // The oldest first.
};

}  // namespace isomer::inspect::check
