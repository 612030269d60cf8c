// Puts and gets: what lands where, and what is left alone.
#include <array>
#include <cstring>
#include <string_view>

#include "rma_routines.hpp"

using namespace conformance;

namespace {

struct Layout {
    std::size_t count;
    std::size_t block_size;
    std::size_t dest_stride;
    std::size_t source_stride;
};

Layout fitted(Layout layout, RmaRoutine::Shape shape) {
    if (shape == RmaRoutine::blocked) return layout;
    if (shape == RmaRoutine::strided) layout.block_size = 1;
    if (shape == RmaRoutine::strided) return layout;
    return {shape == RmaRoutine::single ? 1 : layout.count, 1, 1, 1};
}

// Every PE calls on the next in a ring. With a context, `next` may be in a team's numbering.
struct Ring {
    int next;
    int world_next;
    int world_previous;
};

Ring world_ring() { return {next_pe(), next_pe(), previous_pe()}; }

// One call of one routine, between arrays with an element to spare at each end.
class Trial {
public:
    Trial(const RmaRoutine& routine, Layout layout, std::uint64_t key, unsigned char*& memory)
        : routine_(&routine),
          layout_(fitted(layout, routine.shape)),
          key_(key),
          signal_(reinterpret_cast<std::uint64_t*>(memory)),
          symmetric_(memory + 16),
          local_(is_put() ? source_of(me) : untouched_dest()) {
        const Bytes contents = is_put() ? untouched_dest() : source_of(me);
        std::memcpy(symmetric_, contents.data(), contents.size());
        *signal_ = old_signal;
        memory = symmetric_ + round_up(contents.size());
    }

    void start(shmem_ctx_t context, Ring ring) {
        const std::size_t size = routine_->type->size;
        routine_->call({.context = context,
                        .dest = (is_put() ? symmetric_ : local_.data()) + size,
                        .source = (is_put() ? local_.data() : symmetric_) + size,
                        .dest_stride = static_cast<std::ptrdiff_t>(layout_.dest_stride),
                        .source_stride = static_cast<std::ptrdiff_t>(layout_.source_stride),
                        .block_size = layout_.block_size,
                        .count = layout_.count,
                        .signal = signal_,
                        .signal_value = key_,
                        .signal_op = adds() ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET,
                        .pe = ring.next});
        if (routine_->completion == RmaRoutine::nonblocking) return;
        // On return, a put's source is free for other use and a get's dest is complete.
        if (is_put()) std::memset(local_.data(), 0, local_.size());
        if (!is_put()) check(ring);
    }

    void check(Ring ring) const {
        const Trying trying("%s of %zu blocks of %zu, strides %zu and %zu", routine_->name,
                            layout_.count, layout_.block_size, layout_.dest_stride,
                            layout_.source_stride);
        const std::size_t size = routine_->type->size;
        const Bytes source = source_of(is_put() ? ring.world_previous : ring.world_next);
        Bytes expected = untouched_dest();
        for (std::size_t block = 0; block < layout_.count; ++block) {
            std::memcpy(&expected[(1 + block * layout_.dest_stride) * size],
                        &source[(1 + block * layout_.source_stride) * size],
                        layout_.block_size * size);
        }
        const unsigned char* dest = is_put() ? symmetric_ : local_.data();
        CHECK_ARRAY(routine_->type, dest, expected.data(), expected.size() / size);
        if (routine_->shape == RmaRoutine::signalling) {
            CHECK_EQUAL(shmem_signal_fetch(signal_), adds() ? old_signal + key_ : key_);
        }
    }

private:
    static constexpr std::uint64_t old_signal = 0x1'0000'0001;

    bool is_put() const { return routine_->direction == RmaRoutine::put; }
    bool adds() const { return key_ % 2 == 0; }
    Bytes source_of(int pe) const {
        return drawn(routine_->type, layout_.count * layout_.source_stride + 2,
                     {.key = key_, .party = pe});
    }
    Bytes untouched_dest() const {
        return drawn(routine_->type, layout_.count * layout_.dest_stride + 2, {~key_});
    }

    const RmaRoutine* routine_;
    Layout layout_;
    std::uint64_t key_;
    std::uint64_t* signal_;
    unsigned char* symmetric_;
    Bytes local_;
};

constexpr std::size_t memory_size = 8 << 20;
alignas(16) std::array<unsigned char, memory_size> static_memory;

// All the calls are in flight together, so a batch costs two barriers however long it is.
void run_batch(bool (*wanted)(const RmaRoutine&), Layout layout, unsigned char* memory,
               shmem_ctx_t context = SHMEM_CTX_DEFAULT, Ring ring = world_ring()) {
    static std::uint64_t batches;
    ++batches;
    std::vector<Trial> trials;
    for (const RmaRoutine& routine : rma_routines()) {
        if (wanted(routine))
            trials.emplace_back(routine, layout, mix(batches, trials.size()), memory);
    }
    CHECK(!trials.empty());
    shmem_barrier_all();
    for (Trial& trial : trials) trial.start(context, ring);
    shmem_ctx_quiet(context);
    shmem_barrier_all();
    for (const Trial& trial : trials) trial.check(ring);
}

bool any(const RmaRoutine&) { return true; }
bool with_context(const RmaRoutine& routine) { return routine.takes_context; }
bool of_32_bits(const RmaRoutine& routine) {
    const std::string_view name = routine.name;
    return !routine.takes_context && name.find("t32") != name.npos && name.find("int") == name.npos;
}

}  // namespace

CASE(rma, every_routine) {
    const Symmetric<unsigned char> heap(memory_size / 4);
    const Context context;
    run_batch(any, {5, 2, 3, 4}, heap, context);
}

CASE(rma, every_routine_on_static_data) { run_batch(any, {3, 3, 5, 3}, static_memory.data()); }

CASE(rma, every_routine_to_itself) {
    run_batch(any, {2, 1, 1, 2}, static_memory.data(), SHMEM_CTX_DEFAULT, {me, me, me});
}

CASE(rma, every_routine_in_a_teams_numbering) {
    const Team reversed(SHMEM_TEAM_WORLD, npes - 1, -1, npes);
    const Context context(reversed, 0);
    const Ring ring{(shmem_team_my_pe(reversed) + 1) % npes, previous_pe(), next_pe()};
    run_batch(with_context, {4, 2, 2, 2}, static_memory.data(), context, ring);
}

CASE(rma, every_routine_with_no_elements) { run_batch(any, {0, 2, 2, 3}, static_memory.data()); }

CASE(rma, strides_and_blocks) {
    const Symmetric<unsigned char> heap(memory_size / 4);
    for (const Layout layout : {Layout{1, 1, 9, 9}, Layout{7, 0, 1, 1}, Layout{64, 1, 1, 1},
                                Layout{300, 1, 2, 1}, Layout{300, 1, 1, 2}, Layout{50, 7, 7, 7},
                                Layout{1100, 3, 5, 4}, Layout{2, 20'000, 20'001, 20'002}}) {
        run_batch(of_32_bits, layout, heap);
    }
}

CASE(rma, no_elements_and_null_pointers) {
    const Symmetric<std::uint64_t> signal;
    std::uint64_t signals = 0;
    for (const RmaRoutine& routine : rma_routines()) {
        if (routine.shape == RmaRoutine::single) continue;
        routine.call({SHMEM_CTX_DEFAULT, nullptr, nullptr, 1, 1, 1, 0, signal, 1, SHMEM_SIGNAL_ADD,
                      next_pe()});
        if (routine.shape == RmaRoutine::signalling) ++signals;
    }
    shmem_barrier_all();
    CHECK_EQUAL(shmem_signal_fetch(signal), signals);
}

CASE(rma, bytes_at_any_size_and_alignment) {
    constexpr std::size_t largest = (2 << 20) + 3;
    const Bytes data = drawn(type_of<long>, largest / sizeof(long) + 100, {.key = 1, .party = me});
    const Symmetric<unsigned char> remote(largest + 32);
    std::vector<std::size_t> sizes;
    for (std::size_t size = 1; size <= 33; ++size) sizes.push_back(size);
    for (std::size_t size = 64; size <= 1 << 18; size *= 4) {
        sizes.insert(sizes.end(), {size - 1, size, size + 1});
    }
    sizes.push_back(largest);

    // Only this PE writes to the next one's array, so it can keep a copy to compare with.
    Bytes copy(largest + 32);
    Bytes fetched(largest + 64);
    for (std::size_t round = 0; round < sizes.size(); ++round) {
        const std::size_t size = sizes[round];
        const std::size_t offset = round % 13;
        const Trying trying("%zu bytes at offset %zu", size, offset);
        const bool blocking = round % 2 == 0;
        (blocking ? shmem_putmem : shmem_putmem_nbi)(&remote[offset], &data[round], size,
                                                     next_pe());
        std::memcpy(&copy[offset], &data[round], size);
        shmem_quiet();
        unsigned char* dest = &fetched[round % 7];
        (blocking ? shmem_getmem : shmem_getmem_nbi)(dest, &remote[1], size + 16, next_pe());
        if (!blocking) shmem_quiet();
        CHECK_BYTES(dest, &copy[1], size + 16);
        CHECK_EQUAL(dest[size + 32], 0);
    }
}

// A put that read and rewrote a whole word would lose its neighbours' bytes.
CASE(rma, adjacent_bytes_from_different_pes) {
    constexpr int rounds = 200;
    const Symmetric<unsigned char> bytes(rounds * npes);
    for (int round = 0; round < rounds; ++round) {
        const int index = round * npes + me;
        shmem_uchar_p(&bytes[index], index % 255 + 1, 0);
    }
    shmem_barrier_all();
    for (int index = 0; me == 0 && index < rounds * npes; ++index) {
        CHECK_EQUAL(bytes[index], index % 255 + 1);
    }
}
