// Runs a kernel. A few blocks run at once, each on a thread of the host, where its own threads take
// turns: the last first, and each until it ends or waits.
#include <sched.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <thread>
#include <vector>

#include "driver.hpp"

namespace stand_in {
namespace {

constexpr unsigned blocks_at_once = 2;
constexpr std::size_t stack_size = std::size_t{64} << 10;

unsigned volume(dim3 size) { return size.x * size.y * size.z; }

dim3 place_in(dim3 size, unsigned index) {
    return {index % size.x, index / size.x % size.y, index / size.x / size.y};
}

class Block {
public:
    static inline thread_local Block* running = nullptr;

    Block(dim3 grid, dim3 size, const std::function<void()>& kernel)
        : position{{}, {}, size, grid},
          kernel_(kernel),
          threads_(volume(size)),
          stacks_(std::make_unique_for_overwrite<char[]>(volume(size) * stack_size)) {}

    void run(unsigned index) {
        running = this;
        position.block = place_in(position.grid_size, index);
        for (std::size_t i = 0; i < threads_.size(); ++i) {
            getcontext(&threads_[i].context);
            threads_[i].context.uc_stack = {&stacks_[i * stack_size], 0, stack_size};
            threads_[i].context.uc_link = &scheduler_;
            threads_[i].ended = false;
            makecontext(&threads_[i].context, start, 0);
        }
        for (live_ = threads_.size(); live_ > 0; sched_yield()) {
            for (current_ = threads_.size(); current_-- > 0;) {
                position.thread = place_in(position.block_size, current_);
                if (!threads_[current_].ended)
                    swapcontext(&scheduler_, &threads_[current_].context);
            }
        }
    }

    void give_way() { swapcontext(&threads_[current_].context, &scheduler_); }

    void await_all() {
        const std::size_t barrier = arrivals_++ / threads_.size();
        while (arrivals_ < (barrier + 1) * threads_.size()) {
            require(live_ == threads_.size(), "every thread of a block reaches __syncthreads");
            give_way();
        }
    }

    Position position;

private:
    struct Thread {
        ucontext_t context;
        bool ended;
    };

    static void start() {
        running->kernel_();
        running->threads_[running->current_].ended = true;
        --running->live_;
    }

    const std::function<void()>& kernel_;
    std::vector<Thread> threads_;
    std::unique_ptr<char[]> stacks_;
    ucontext_t scheduler_{};
    std::size_t current_ = 0;
    std::size_t live_ = 0;
    std::size_t arrivals_ = 0;
};

}  // namespace

const Position& position() { return Block::running->position; }
void give_way() { Block::running->give_way(); }
void await_block() { Block::running->await_all(); }

void run_grid(dim3 grid, dim3 size, const std::function<void()>& kernel) {
    std::atomic<unsigned> next = 0;
    const auto take_blocks = [&] {
        Block block(grid, size, kernel);
        for (unsigned index = next++; index < volume(grid); index = next++) block.run(index);
    };
    std::vector<std::jthread> others(std::min(volume(grid), blocks_at_once) - 1);
    for (std::jthread& other : others) other = std::jthread(take_blocks);
    take_blocks();
}

}  // namespace stand_in
