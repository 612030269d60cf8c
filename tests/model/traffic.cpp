#include "traffic.hpp"

#include <thread>

namespace model {
namespace {

constexpr std::size_t static_size = 40'000;
constexpr std::size_t largest_region = 600'000;
constexpr std::size_t staging_size = 1 << 20;
constexpr std::size_t largest_ballast = 80 << 20;
enum Counter : std::size_t { tickets = steps_per_epoch, guarded, flag_count };

alignas(Word) std::array<std::array<Byte, static_size>, most_strands> statics;

}  // namespace

Traffic::Traffic(int strand, Random& random, shmem_team_t reversed, shmem_ctx_t common)
    : random_(random),
      team_(reversed),
      contexts_{SHMEM_CTX_DEFAULT, common},
      regions_{Region(statics[strand].data(), static_size), allocate_region(256),
               allocate_region(largest_region)},
      flags_(allocate_region(flag_count * sizeof(Word))),
      lock_(static_cast<long*>(shmem_calloc(1, sizeof(long)))),
      staging_(static_cast<Byte*>(shmem_malloc(staging_size))),
      ticket_sums_(static_cast<std::array<Word, 2>*>(shmem_calloc(2, sizeof(Word)))) {
    statics[strand].fill(0);
    shmem_sync_all();
}

Traffic::~Traffic() {
    for (void* block : std::initializer_list<void*>{regions_[1].start, regions_[2].start, ballast_,
                                                    flags_.start, lock_, staging_, ticket_sums_}) {
        shmem_free(block);
    }
}

void Traffic::begin_epoch() {
    require(shmem_ctx_create(SHMEM_CTX_PRIVATE, &contexts_[private_context]) == 0 &&
                shmem_team_create_ctx(team_, SHMEM_CTX_SERIALIZED, &contexts_[team_context]) == 0,
            "a context could not be made");
    if (random_.one_in(3)) {
        shmem_ctx_session_start(contexts_[random_.one_in(2) ? private_context : team_context],
                                SHMEM_CTX_SESSION_BATCH, nullptr, 0);
    }
    blocks_.clear();
    for (Region& region : regions_) {
        for (int home = 0; home < npes; ++home) {
            blocks_.push_back({&region, home, Use(std::max(0, random_.below(12) - 8)),
                               random_.below(npes), random_.below(context_count)});
        }
    }
}

void Traffic::take_step() {
    Block& block = blocks_[random_.below(blocks_.size())];
    const int anyone = random_.below(npes);
    if (random_.one_in(12)) return contend(anyone, block.home);
    if (block.use == Use::read) return transfer(block, anyone, false);
    if (block.use != Use::owned) return accumulate(block, anyone, block.use == Use::added_to);

    const int choice = random_.below(12);
    if (choice < 3) return hand_on(block);
    if (choice < 5) {
        before_reading(block);
        return transfer(block, block.owner, false);
    }
    before_writing(block);
    if (choice < 8) return transfer(block, block.owner, true);
    if (choice == 8) return accumulate(block, block.owner, random_.one_in(2));
    if (choice == 9) return fetch_and_update<std::uint32_t>(block);
    if (choice == 10) return fetch_and_update<Word>(block);
    // Its signal is in the block, so later steps see whether fence and quiet cover that too.
    *block.region->modelled<Word>(block.home, 0) += put_run(block, block.region->real<Word>(0));
}

void Traffic::complete() {
    shmem_ctx_destroy(contexts_[private_context]);
    shmem_ctx_destroy(contexts_[team_context]);
    shmem_ctx_quiet(contexts_[common_context]);
    shmem_quiet();
    while (!buffers_.empty()) finish_last();
    staged_ = 0;
}

void Traffic::check() {
    for (const Region& region : regions_) region.check("a region");
    flags_.check("the flags and counters");
    auto& [mine, all] = *ticket_sums_;
    shmem_uint64_sum_reduce(team_, &all, &mine, 1);
    require(all == 0, "fetching increments did not give each value once");
}

void Traffic::reallocate() {
    if (random_.one_in(4)) {  // It grows the heap, and may be refused.
        shmem_free(ballast_);
        ballast_ = shmem_malloc(random_.below(largest_ballast));
    }
    Region& region = regions_[1 + random_.below(2)];
    const std::size_t size = 64 + random_.size(largest_region);
    const std::size_t alignment = std::size_t{8} << random_.below(14);
    const int form = random_.below(4);
    const std::size_t kept = form == 0 ? std::min(size, region.size) : form == 1 ? size : 0;
    if (form != 0) shmem_free(region.start);
    if (form == 1) region.model.assign(npes, {});
    void* start = form == 0   ? shmem_realloc(region.start, size)
                  : form == 1 ? shmem_calloc(size, 1)
                  : form == 2 ? shmem_align(alignment, size)
                              : shmem_malloc_with_hints(size, SHMEM_MALLOC_ATOMICS_REMOTE);
    require(start != nullptr, "an allocation failed");
    require(form != 2 || reinterpret_cast<std::uintptr_t>(start) % alignment == 0, "misaligned");
    region.start = static_cast<Byte*>(start);
    region.size = size;
    for (Bytes& copy : region.model) {
        copy.resize(size);
        random_.fill(copy.data() + kept, size - kept);
    }
    std::memcpy(region.start + kept, region.modelled<Byte>(me, kept), size - kept);
    region.check("a new allocation");
}

Traffic::Buffer& Traffic::new_buffer(const Block& block, std::size_t size, bool symmetric) {
    Buffer& buffer = buffers_.emplace_back(Buffer{block.context, block.home, size});
    if (symmetric && staged_ + size <= staging_size) {
        buffer.start = staging_ + staged_;
        staged_ += (size + sizeof(Word) - 1) / sizeof(Word) * sizeof(Word);
        std::memset(buffer.start, 0, size);
    } else {
        buffer.own_room.resize(size);
        buffer.start = buffer.own_room.data();
    }
    return buffer;
}

void Traffic::finish(const Buffer& buffer) {
    if (!buffer.expected.empty())
        require_equal(buffer.start, buffer.expected.data(), buffer.size, "what was fetched");
    std::memset(buffer.start, 0xee, buffer.size);
}

void Traffic::finish_last() {
    finish(buffers_.back());
    buffers_.pop_back();
}

// A fence or a quiet, which also serves the owner's other blocks on that context.
void Traffic::order(Block& block, bool complete) {
    const bool one_pe = complete && random_.one_in(2);
    const auto covers = [&](Context context, int pe) {
        return context == block.context && (!one_pe || pe == block.home);
    };
    for (Block& other : blocks_) {
        if (other.owner != block.owner || !covers(other.context, other.home)) continue;
        other.unfenced_write = false;
        if (complete) other.incomplete_write = other.incomplete_read = false;
    }
    if (block.owner != me) return;
    if (!complete) return shmem_ctx_fence(handle(block));
    const int pe = target(block);
    one_pe ? shmem_ctx_pe_quiet(handle(block), &pe, 1) : shmem_ctx_quiet(handle(block));
    buffers_.remove_if([&](const Buffer& buffer) {
        return covers(buffer.context, buffer.target) && (finish(buffer), true);
    });
}

void Traffic::before_reading(Block& block) {
    if (block.incomplete_write) order(block, true);
}

void Traffic::before_writing(Block& block) {
    if (block.incomplete_read || block.unfenced_write) order(block, block.incomplete_read);
    block.unfenced_write = block.incomplete_write = true;
}

// Most steps fall on a block's first few bytes, where they collide.
std::size_t Traffic::draw_offset(std::size_t room) {
    return random_.below(random_.one_in(4) ? room : 3);
}

void Traffic::transfer(Block& block, int origin, bool is_put) {
    enum Form { blocking, nonblocking, single, strided, form_count };
    const Form form = random_.below(form_count);
    const std::size_t unit = form >= single ? sizeof(Word) : 1;
    const std::size_t first = draw_offset(block.region->size / unit);
    const std::size_t room = block.region->size / unit - first;
    // Sizes are in units. Only the remote side has gaps.
    const std::size_t length = form == single                         ? 1
                               : form == strided && random_.one_in(2) ? 1
                                                                      : random_.size(room);
    const std::size_t stride = length + random_.below(3);
    const std::size_t count = form == strided ? random_.size((room - length) / stride + 1) : 1;
    const bool symmetric = random_.one_in(3);

    Bytes data(count * length * unit);
    if (is_put) random_.fill(data.data(), data.size());
    for (std::size_t i = 0; i < count; ++i) {
        Byte* there = block.region->modelled<Byte>(block.home, (first + i * stride) * unit);
        Byte* here = &data[i * length * unit];
        std::memcpy(is_put ? there : here, is_put ? here : there, length * unit);
    }
    block.incomplete_read |= !is_put && form == nonblocking;
    if (origin != me) return;

    Buffer& buffer = new_buffer(block, data.size(), symmetric);
    is_put ? void(std::ranges::copy(data, buffer.start)) : void(buffer.expected = data);
    auto* local = reinterpret_cast<Word*>(buffer.start);
    auto* remote = reinterpret_cast<Word*>(block.region->start + first * unit);
    void* dest = is_put ? remote : local;
    const void* source = is_put ? local : remote;
    const auto dest_stride = static_cast<std::ptrdiff_t>(is_put ? stride : length);
    const auto source_stride = static_cast<std::ptrdiff_t>(is_put ? length : stride);
    shmem_ctx_t context = handle(block);
    const int pe = target(block);
    if (form == nonblocking) {
        return (is_put ? shmem_ctx_putmem_nbi : shmem_ctx_getmem_nbi)(context, dest, source, length,
                                                                      pe);
    }
    if (form == blocking) {
        (is_put ? shmem_ctx_putmem : shmem_ctx_getmem)(context, dest, source, length, pe);
    } else if (form == single) {
        is_put ? shmem_ctx_uint64_p(context, remote, *local, pe)
               : void(*local = shmem_ctx_uint64_g(context, remote, pe));
    } else if (length == 1) {
        (is_put ? shmem_ctx_iput64 : shmem_ctx_iget64)(context, dest, source, dest_stride,
                                                       source_stride, count, pe);
    } else {
        (is_put ? shmem_ctx_ibput64 : shmem_ctx_ibget64)(context, dest, source, dest_stride,
                                                         source_stride, length, count, pe);
    }
    finish_last();
}

// Puts that follow on from each other, each adding one to `signal`. Gives their number.
int Traffic::put_run(Block& block, Word* signal) {
    const std::size_t first = sizeof(Word) + draw_offset(block.region->size - sizeof(Word));
    const std::size_t length = random_.size(block.region->size - first);
    const std::size_t fitting = (block.region->size - first) / length;
    const std::size_t count = random_.size(std::min<std::size_t>(40, fitting));
    const bool blocking = random_.one_in(2);
    random_.fill(block.region->modelled<Byte>(block.home, first), count * length);
    for (std::size_t at = first; block.owner == me && at < first + count * length; at += length) {
        Byte* source = new_buffer(block, length, false).start;
        std::memcpy(source, block.region->modelled<Byte>(block.home, at), length);
        (blocking ? shmem_ctx_putmem_signal : shmem_ctx_putmem_signal_nbi)(
            handle(block), block.region->start + at, source, length, signal, 1, SHMEM_SIGNAL_ADD,
            target(block));
        if (blocking) finish_last();
    }
    return static_cast<int>(count);
}

template <class T>
void Traffic::fetch_and_update(Block& block) {
    enum Form { exchange, refuse, fetch_or, swap_nbi, fetch_add_nbi, form_count };
    const Form form = random_.below(form_count);
    const std::size_t index = draw_offset(block.region->size / sizeof(T));
    const auto operand = static_cast<T>(random_.bits());
    Byte* modelled = block.region->modelled<Byte>(block.home, index * sizeof(T));
    T old{};
    std::memcpy(&old, modelled, sizeof old);
    const std::array<T, form_count> results = {operand, old, old | operand, operand, old + operand};
    std::memcpy(modelled, &results[form], sizeof old);
    // A fence orders a non-blocking atomic's update, but not the delivery of what it fetches.
    block.incomplete_read |= form >= swap_nbi;
    if (block.owner != me) return;

    Buffer& buffer = new_buffer(block, sizeof old, false);
    buffer.expected.resize(sizeof old);
    std::memcpy(buffer.expected.data(), &old, sizeof old);
    T* found = reinterpret_cast<T*>(buffer.start);
    T* word = block.region->real<T>(index);
    shmem_ctx_t context = handle(block);
    const int pe = target(block);
    if (form == swap_nbi) return shmem_atomic_swap_nbi(context, found, word, operand, pe);
    if (form == fetch_add_nbi) return shmem_atomic_fetch_add_nbi(context, found, word, operand, pe);
    *found = form == fetch_or ? shmem_atomic_fetch_or(context, word, operand, pe)
                              : shmem_atomic_compare_swap(context, word,
                                                          form == refuse ? ~old : old, operand, pe);
    finish_last();
}

void Traffic::accumulate(const Block& block, int origin, bool adds) {
    const std::size_t index = draw_offset(block.region->size / sizeof(Word));
    for (std::size_t left = random_.size(50); left > 0; --left) {
        const Word operand = random_.bits();
        Word& modelled = *block.region->modelled<Word>(block.home, index);
        modelled = adds ? modelled + operand : modelled ^ operand;
        if (origin != me) continue;
        (adds ? shmem_ctx_uint64_atomic_add : shmem_ctx_uint64_atomic_xor)(
            handle(block), block.region->real<Word>(index), operand, target(block));
    }
}

// By a PE that has just been handed its own copy.
void Traffic::load_and_store(Block& block) {
    const std::size_t size = random_.size(block.region->size);
    if (block.home == me) block.region->check("a region that was handed over");
    random_.fill(block.region->modelled<Byte>(block.home, 0), size);
    if (block.home == me) std::memcpy(block.region->start, block.region->model[me].data(), size);
    block.unfenced_write = block.incomplete_write = true;
}

void Traffic::hand_on(Block& block) {
    const int heir = random_.one_in(2) ? block.home : random_.below(npes);
    Word* flag = flags_.real<Word>(position.step);
    Word& value = *flags_.modelled<Word>(heir, position.step);
    // A fence orders only what goes to one PE on one context.
    const bool fence_suffices = heir == block.home;
    if (fence_suffices) {
        before_writing(block);
    } else if (block.incomplete_write || block.incomplete_read) {
        order(block, true);
    }

    enum Form { put, set, add, signal_set, run };
    const Form form = random_.below(fence_suffices ? Form(run + 3) : run);
    const Context context = fence_suffices ? block.context : random_.below(context_count);
    value += form >= run ? put_run(block, flag) : 1;
    if (block.owner == me) {
        shmem_ctx_t handle = contexts_[context];
        const int pe = number(heir, context);
        if (form == put) shmem_ctx_uint64_p(handle, flag, value, pe);
        if (form == set) shmem_ctx_uint64_atomic_set(handle, flag, value, pe);
        if (form == add) shmem_ctx_uint64_atomic_inc(handle, flag, pe);
        if (form == signal_set) shmem_ctx_signal_set(handle, flag, value, pe);
    }
    await(flag, value, heir);
    block = {block.region, block.home, Use::owned, heir, random_.below(context_count)};
    if (heir == block.home) load_and_store(block);
}

void Traffic::await(Word* flag, Word value, int waiter) {
    const int form = random_.below(4);
    if (waiter != me) return;
    if (form == 0) shmem_uint64_wait_until(flag, SHMEM_CMP_EQ, value);
    if (form == 1) shmem_signal_wait_until(flag, SHMEM_CMP_GE, value);
    while (form == 2 && shmem_uint64_test(flag, SHMEM_CMP_EQ, value) == 0) continue;
    // Outside the library, where only its progress thread serves this PE.
    while (form == 3 && __atomic_load_n(flag, __ATOMIC_ACQUIRE) != value) std::this_thread::yield();
}

// Operations whose order is open, but whose sum is not.
void Traffic::contend(int origin, int home) {
    const int form = random_.below(4);
    if (form == 0) {
        const Word operand = random_.bits();
        if (home == me) expected_common_total += operand;
        if (origin == me) shmem_uint64_atomic_add(&common_total, operand, home);
        return;
    }
    // Every PE takes part in the rest, so that they meet.
    Word& count = *flags_.modelled<Word>(home, form == 1 ? tickets : guarded);
    count += npes;
    if (form == 1) {
        const Word drawn = shmem_uint64_atomic_fetch_inc(flags_.real<Word>(tickets), home);
        (*ticket_sums_)[0] += mix(drawn) - mix(count - 1 - me);
        return;
    }
    if (form == 2 || shmem_test_lock(lock_) != 0) shmem_set_lock(lock_);
    Word* word = flags_.real<Word>(guarded);
    shmem_uint64_p(word, shmem_uint64_g(word, home) + 1, home);
    shmem_clear_lock(lock_);
}

}  // namespace model
