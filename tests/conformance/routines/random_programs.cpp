// Random programs against a sequential oracle. Every PE draws the whole program, plays all of it
// on a model of every PE's memory, and makes the calls that are its own.
//
// A program is a series of epochs. In each, a block of memory is either one PE's to use as it
// likes, or read by all, or updated by all with one commutative atomic. A PE fences or quiets only
// where the specification makes it necessary, so the outcome is fixed but nothing is spare.
#include <algorithm>
#include <array>
#include <deque>

#include "../harness/values.hpp"

using namespace conformance;

namespace {

using Word = std::uint64_t;
constexpr int block_words = 96;
constexpr int blocks_per_pe = 4;
constexpr int words_per_pe = block_words * blocks_per_pe;
constexpr int steps_per_epoch = 24;

struct Block {
    enum Use { owned, read, added_to, xored_into };
    Use use = owned;
    int owner = 0;
    int context = 0;
    // What the owner still has in flight.
    bool unfenced_write = false;
    bool incomplete_write = false;
    bool incomplete_read = false;
};

class Program {
public:
    explicit Program(int number) : random_(number), memory_(words_per_pe) {}

    void run_epoch() {
        for (Block& block : blocks_) {
            const int use = std::max(0, random_.below(8) - 4);
            block = {Block::Use(use), random_.below(npes), random_.below(2)};
        }
        for (int step = 0; step < steps_per_epoch * npes; ++step) take_step();
        shmem_ctx_quiet(created_);
        shmem_barrier_all();
        for (const Fetch& fetch : fetches_) {
            CHECK_ARRAY(type_of<Word>, fetch.found.data(), fetch.expected.data(),
                        fetch.found.size());
        }
        fetches_.clear();
        sources_.clear();
        check_memory();
        run_collective();
        check_memory();
    }

private:
    using Words = std::vector<Word>;
    struct Fetch {
        Words found;
        Words expected;
    };
    struct Access {
        int origin;
        int target;
        Block& block;
        shmem_ctx_t context;
        Word* address;
        Word* model;
        int room;
    };

    void check_memory() {
        CHECK_ARRAY(type_of<Word>, memory_, &model_[me * words_per_pe], words_per_pe);
        shmem_sync_all();
    }

    void take_step() {
        const int index = random_.below(npes * blocks_per_pe);
        Block& block = blocks_[index];
        // Most steps fall on a block's first few words, where they collide.
        const int offset = random_.below(random_.below(4) == 0 ? block_words : 3);
        const Access access{block.use == Block::owned ? block.owner : random_.below(npes),
                            index / blocks_per_pe,
                            block,
                            block.context == 0 ? SHMEM_CTX_DEFAULT : created_,
                            &memory_[index % blocks_per_pe * block_words + offset],
                            &model_[index * block_words + offset],
                            block_words - offset};
        if (block.use == Block::read) return get(access);
        if (block.use != Block::owned) return accumulate(access, block.use);
        const int choice = random_.below(8);
        if (choice == 0) {
            if (block.incomplete_write) order(access, true);
            return get(access);
        }
        if (block.incomplete_read || block.unfenced_write) order(access, block.incomplete_read);
        block.unfenced_write = block.incomplete_write = true;
        if (choice <= 4) return put(access);
        if (choice == 5) return fetch_and_update(access);
        accumulate(access, choice == 6 ? Block::added_to : Block::xored_into);
    }

    // A fence or a quiet, which also serves the origin's other blocks on that context.
    void order(const Access& access, bool complete) {
        const bool one_pe = complete && random_.below(2) == 0;
        for (int index = 0; index < npes * blocks_per_pe; ++index) {
            Block& block = blocks_[index];
            if (block.owner != access.origin || block.context != access.block.context) continue;
            if (one_pe && index / blocks_per_pe != access.target) continue;
            block.unfenced_write = false;
            if (complete) block.incomplete_write = block.incomplete_read = false;
        }
        if (access.origin != me) return;
        if (one_pe) return shmem_ctx_pe_quiet(access.context, &access.target, 1);
        complete ? shmem_ctx_quiet(access.context) : shmem_ctx_fence(access.context);
    }

    void put(const Access& access) {
        enum Form { single, blocking, nonblocking, strided };
        const auto form = Form(random_.below(4));
        const int stride = form == strided ? 3 : 1;
        Words data(form == single ? 1 : 1 + random_.below((access.room - 1) / stride + 1));
        for (std::size_t i = 0; i < data.size(); ++i) {
            access.model[i * stride] = data[i] = random_.bits();
        }
        if (access.origin != me) return;
        const auto& [origin, pe, block, context, dest, model, room] = access;
        switch (form) {
            case single: return shmem_ctx_uint64_p(context, dest, data[0], pe);
            case blocking: return shmem_ctx_uint64_put(context, dest, data.data(), data.size(), pe);
            case strided:
                return shmem_ctx_uint64_iput(context, dest, data.data(), stride, 1, data.size(),
                                             pe);
            case nonblocking:
                const Words& kept = sources_.emplace_back(std::move(data));
                return shmem_ctx_uint64_put_nbi(context, dest, kept.data(), kept.size(), pe);
        }
    }

    Word* expect(const Word* model, int count) {
        return fetches_.emplace_back(Fetch{Words(count), Words(model, model + count)}).found.data();
    }

    void get(const Access& access) {
        const int count = 1 + random_.below(access.room);
        const bool blocking = random_.below(2) == 0;
        access.block.incomplete_read |= !blocking;
        if (access.origin != me) return;
        (blocking ? shmem_ctx_uint64_get : shmem_ctx_uint64_get_nbi)(
            access.context, expect(access.model, count), access.address, count, access.target);
    }

    void accumulate(const Access& access, Block::Use use) {
        const Word operand = random_.bits();
        const bool adds = use == Block::added_to;
        *access.model = adds ? *access.model + operand : *access.model ^ operand;
        if (access.origin != me) return;
        (adds ? shmem_ctx_uint64_atomic_add : shmem_ctx_uint64_atomic_xor)(
            access.context, access.address, operand, access.target);
    }

    void fetch_and_update(const Access& access) {
        enum Form { compare_swap, swap_nbi, fetch_add_nbi };
        const auto form = Form(random_.below(3));
        const Word operand = random_.bits();
        const Word old = *access.model;
        *access.model = form == fetch_add_nbi ? old + operand : operand;
        // A fence orders a non-blocking atomic's update, but not the delivery of what it fetches.
        access.block.incomplete_read |= form != compare_swap;
        if (access.origin != me) return;
        Word* found = expect(&old, 1);
        if (form == compare_swap) {
            *found = shmem_ctx_uint64_atomic_compare_swap(access.context, access.address, old,
                                                          operand, access.target);
        } else {
            (form == swap_nbi ? shmem_ctx_uint64_atomic_swap_nbi
                              : shmem_ctx_uint64_atomic_fetch_add_nbi)(
                access.context, found, access.address, operand, access.target);
        }
    }

    void run_collective() {
        enum Kind { broadcast, xor_reduce, inscan };
        const auto kind = Kind(random_.below(3));
        const bool backwards = random_.below(2) == 0;
        const int count = 1 + random_.below(block_words);
        const int root = random_.below(npes);
        const int from = random_.below(blocks_per_pe) * block_words;
        const int shift = kind == broadcast ? 1 : random_.below(2);
        const int to = (from + shift * block_words) % words_per_pe;
        const auto word = [&](int rank, int index) -> Word& {
            return model_[(backwards ? npes - 1 - rank : rank) * words_per_pe + index];
        };
        for (int i = 0; i < count; ++i) {
            Word result = kind == broadcast ? word(root, from + i) : 0;
            for (int rank = 0; kind == xor_reduce && rank < npes; ++rank) {
                result ^= word(rank, from + i);
            }
            for (int rank = 0; rank < npes; ++rank) {
                if (kind == inscan) result += word(rank, from + i);
                word(rank, to + i) = result;
            }
        }
        const shmem_team_t team = backwards ? reversed_ : SHMEM_TEAM_WORLD;
        if (kind == broadcast)
            shmem_uint64_broadcast(team, &memory_[to], &memory_[from], count, root);
        if (kind == xor_reduce) shmem_uint64_xor_reduce(team, &memory_[to], &memory_[from], count);
        if (kind == inscan) shmem_uint64_sum_inscan(team, &memory_[to], &memory_[from], count);
    }

    Random random_;
    Symmetric<Word> memory_;
    Context created_;
    Team reversed_{SHMEM_TEAM_WORLD, npes - 1, -1, npes};
    Words model_ = Words(npes * words_per_pe);
    std::vector<Block> blocks_ = std::vector<Block>(npes * blocks_per_pe);
    std::deque<Fetch> fetches_;
    std::deque<Words> sources_;
};

}  // namespace

CASE(random, programs_match_the_oracle) {
    for (int number = 0; number < 3; ++number) {
        Program program(number);
        for (int epoch = 0; epoch < 12; ++epoch) {
            const Trying trying("seed %llu, program %d, epoch %d",
                                static_cast<unsigned long long>(seed()), number, epoch);
            program.run_epoch();
        }
    }
}
