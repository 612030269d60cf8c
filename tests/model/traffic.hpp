// A strand's transfers, atomics, signals and locks.
//
// In an epoch, a PE's copy of a region is read by all, updated by all with one commutative atomic,
// or owned by one PE, which may hand it on. A PE fences or quiets only where the specification
// makes that necessary, so the outcome is fixed but nothing is spare.
#pragma once

#include <array>
#include <atomic>
#include <list>

#include "basics.hpp"

namespace model {

// A word that all strands add to, and what this PE's should come to.
inline Word common_total = 0;
inline std::atomic<Word> expected_common_total = 0;

class Traffic {
public:
    // These two are collective. `reversed` holds every PE, and all strands use `common`.
    Traffic(int strand, Random& random, shmem_team_t reversed, shmem_ctx_t common);
    ~Traffic();

    // On the thread that takes the steps.
    void begin_epoch();
    void take_step();
    void complete();
    // Once every PE has completed. Collective.
    void check();
    // Between epochs, by the one strand that may allocate. Collective.
    void reallocate();

private:
    enum Context { default_context, common_context, private_context, team_context, context_count };
    enum class Use { owned, read, added_to, xored_into };
    struct Block {
        Region* region;
        int home;
        Use use;
        int owner;
        Context context;
        // What the owner still has in flight.
        bool unfenced_write = false;
        bool incomplete_write = false;
        bool incomplete_read = false;
    };
    // The local side of one of this PE's operations.
    struct Buffer {
        Context context;
        int target;
        std::size_t size;
        Bytes expected = {};  // Empty for a source.
        Bytes own_room = {};
        Byte* start = nullptr;
    };

    shmem_ctx_t handle(const Block& block) const { return contexts_[block.context]; }
    static int number(int pe, Context context) {
        return context == team_context ? npes - 1 - pe : pe;
    }
    static int target(const Block& block) { return number(block.home, block.context); }

    Buffer& new_buffer(const Block& block, std::size_t size, bool symmetric);
    // Checks what was fetched, or overwrites a source.
    static void finish(const Buffer& buffer);
    void finish_last();
    void order(Block& block, bool complete);
    void before_reading(Block& block);
    void before_writing(Block& block);

    std::size_t draw_offset(std::size_t room);
    void transfer(Block& block, int origin, bool is_put);
    int put_run(Block& block, Word* signal);
    template <class T>
    void fetch_and_update(Block& block);
    void accumulate(const Block& block, int origin, bool adds);
    void load_and_store(Block& block);
    void hand_on(Block& block);
    void await(Word* flag, Word value, int waiter);
    void contend(int origin, int home);

    Random& random_;
    shmem_team_t team_;
    std::array<shmem_ctx_t, context_count> contexts_;
    std::array<Region, 3> regions_;  // The first is static.
    Region flags_;                   // One for each step, then the counters.
    long* lock_;
    Byte* staging_;  // For local buffers that are symmetric, which a link may treat differently.
    void* ballast_ = nullptr;
    std::size_t staged_ = 0;
    std::vector<Block> blocks_;
    std::list<Buffer> buffers_;
    std::array<Word, 2>*
        ticket_sums_;  // This PE's share of the difference from the model, and all.
};

}  // namespace model
