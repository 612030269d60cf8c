#include "collective_trials.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace conformance {
namespace {

constexpr std::size_t source_capacity = 4 << 20;
constexpr std::size_t capacity = 16 << 20;
constexpr std::size_t guard_elements = 2;
constexpr unsigned char untouched = 0xa5;  // Repeated, it is an ordinary number in every type.

alignas(16) std::array<unsigned char, capacity> static_memory;

// One call. All calls share one source, which is written at the last moment and spoilt on return.
// Each has its own dest, pSync and pWrk, which the specification wants ready on every PE.
class Call {
public:
    Call(const CollectiveTrial& trial, std::uint64_t key, const Group& group)
        : trial_(trial),
          routine_(*trial.routine),
          width_(routine_.type->size),
          key_(key),
          group_(group),
          rank_(shmem_team_my_pe(group.team)),
          size_(shmem_team_n_pes(group.team)),
          dest_stride_(routine_.kind == Collective::alltoalls ? 1 + key % 3 : 1),
          source_stride_(routine_.kind == Collective::alltoalls ? 1 + key / 3 % 2 : 1) {
        // So that the arrays fit at any number of PEs.
        const std::size_t most = source_capacity / width_ / blocks(npes) / 3;
        trial_.count = std::min(trial_.count, std::max<std::size_t>(most, 1));
    }

    // The same on every PE, whatever its group.
    std::size_t footprint() const { return sync_bytes() + work_bytes() + dest_bytes(npes); }

    void prepare(unsigned char* memory) {
        if (!takes_part()) return;
        sync_ = reinterpret_cast<long*>(memory);
        std::fill_n(sync_, sync_bytes() / sizeof(long), SHMEM_SYNC_VALUE);
        work_ = memory + sync_bytes();
        guarded_dest_ = work_ + work_bytes();
        std::memset(guarded_dest_, untouched, dest_bytes(size_));
    }

    void run(unsigned char* shared_source) {
        if (!takes_part()) return;
        if (trial_.with_straggler && rank_ == root()) sleep_microseconds(500);
        unsigned char* dest = guarded_dest_ + guard_elements * width_;
        unsigned char* source = trial_.in_place ? dest : shared_source + key_ % 2 * width_;
        const Bytes mine = source_of(rank_);
        std::copy(mine.begin(), mine.end(), source);
        status_ = routine_.call({.team = group_.team,
                                 .start = group_.start,
                                 .log_stride = std::countr_zero(unsigned(group_.stride)),
                                 .size = size_,
                                 .dest = dest,
                                 .source = source,
                                 .count = count_of(rank_),
                                 .root = root(),
                                 .dest_stride = static_cast<std::ptrdiff_t>(dest_stride_),
                                 .source_stride = static_cast<std::ptrdiff_t>(source_stride_),
                                 .work = work_,
                                 .sync = sync_});
        on_return_.assign(guarded_dest_, guarded_dest_ + dest_bytes(size_));
        sync_restored_ = std::all_of(sync_, sync_ + sync_bytes() / sizeof(long),
                                     [](long word) { return word == SHMEM_SYNC_VALUE; });
        source_kept_ = trial_.in_place || std::equal(mine.begin(), mine.end(), source);
        if (!trial_.in_place) std::memset(source, 0, mine.size());
    }

    void check() const {
        if (!takes_part()) return;
        const Trying trying("%s%s of %zu, root %d, rank %d in (%d, %d, %d), %zu guard elements",
                            routine_.name, trial_.in_place ? " in place" : "", trial_.count, root(),
                            rank_, group_.start, group_.stride, size_, guard_elements);
        Bytes expected(dest_bytes(size_), untouched);
        model(&expected[guard_elements * width_]);
        CHECK_EQUAL(status_, 0);
        CHECK(sync_restored_);
        CHECK(source_kept_);
        CHECK_ARRAY(routine_.type, on_return_.data(), expected.data(), expected.size() / width_);
        CHECK_BYTES(guarded_dest_, on_return_.data(), on_return_.size());
    }

private:
    bool takes_part() const {
        const bool is_active_set =
            group_.stride > 0 && std::has_single_bit(unsigned(group_.stride));
        return rank_ >= 0 && (is_active_set || !routine_.on_active_set);
    }
    bool is_alltoall() const {
        return routine_.kind == Collective::alltoall || routine_.kind == Collective::alltoalls;
    }
    bool is_collect() const {
        return routine_.kind == Collective::collect || routine_.kind == Collective::fcollect;
    }
    int root() const { return trial_.root % size_; }
    std::size_t blocks(int pes) const { return is_alltoall() || is_collect() ? pes : 1; }

    std::size_t sync_bytes() const {
        return routine_.on_active_set ? round_up(SHMEM_SYNC_SIZE * sizeof(long)) : 0;
    }
    std::size_t work_bytes() const {
        if (!routine_.on_active_set || routine_.kind != Collective::reduce) return 0;
        return round_up(std::max<std::size_t>(trial_.count / 2 + 1, SHMEM_REDUCE_MIN_WRKDATA_SIZE) *
                        width_);
    }
    std::size_t dest_bytes(int pes) const {
        return round_up((blocks(pes) * trial_.count * dest_stride_ + 2 * guard_elements) * width_);
    }

    // In a collect, some PEs give less than others, and some nothing.
    std::size_t count_of(int rank) const {
        if (routine_.kind != Collective::collect) return trial_.count;
        return trial_.count * ((key_ % 4 + rank) % 4) / 3;
    }

    Bytes source_of(int rank) const {
        const std::size_t count = count_of(rank) * source_stride_ * (is_alltoall() ? size_ : 1);
        return drawn(routine_.type, count, {mix(key_, group_.start), routine_.op, rank, size_});
    }

    void model(unsigned char* dest) const {
        if (routine_.kind == Collective::broadcast) {
            if (routine_.on_active_set && rank_ == root()) return;
            std::ranges::copy(source_of(root()), dest);
        } else if (is_collect()) {
            for (int rank = 0; rank < size_; ++rank) {
                dest = std::ranges::copy(source_of(rank), dest).out;
            }
        } else if (is_alltoall()) {
            for (int rank = 0; rank < size_; ++rank) model_block_from(rank, dest);
        } else {
            model_reduction(dest);
        }
    }

    void model_block_from(int rank, unsigned char* dest) const {
        const Bytes source = source_of(rank);
        for (std::size_t i = 0; i < trial_.count; ++i) {
            std::memcpy(dest + (rank * trial_.count + i) * dest_stride_ * width_,
                        &source[(rank_ * trial_.count + i) * source_stride_ * width_], width_);
        }
    }

    void model_reduction(unsigned char* dest) const {
        int parties = size_;
        if (routine_.kind == Collective::inscan) parties = rank_ + 1;
        if (routine_.kind == Collective::exscan) parties = rank_;
        std::memset(dest, 0, trial_.count * width_);
        for (int rank = 0; rank < parties; ++rank) {
            routine_.type->combine(dest, source_of(rank).data(), trial_.count,
                                   rank == 0 ? Op::none : routine_.op);
        }
    }

    CollectiveTrial trial_;
    const Collective& routine_;
    std::size_t width_;
    std::uint64_t key_;
    Group group_;
    int rank_;
    int size_;
    std::size_t dest_stride_;
    std::size_t source_stride_;
    long* sync_ = nullptr;
    unsigned char* work_ = nullptr;
    unsigned char* guarded_dest_ = nullptr;

    int status_ = 0;
    Bytes on_return_;
    bool sync_restored_ = false;
    bool source_kept_ = false;
};

void run_batch(std::vector<Call>& calls, unsigned char* shared_source) {
    shmem_barrier_all();
    for (Call& call : calls) call.run(shared_source);
    shmem_barrier_all();
    for (const Call& call : calls) call.check();
    calls.clear();
}

}  // namespace

void run_trials(const Group& group, Memory memory, std::span<const CollectiveTrial> trials) {
    static std::uint64_t key;
    auto* base = memory == Memory::heap ? static_cast<unsigned char*>(shmem_malloc(capacity))
                                        : static_memory.data();
    REQUIRE(base != nullptr);
    std::vector<Call> calls;
    std::size_t used = source_capacity;
    for (const CollectiveTrial& trial : trials) {
        key = mix(key, seed());
        Call call(trial, key, group);
        if (used + call.footprint() > capacity) {
            run_batch(calls, base);
            used = source_capacity;
        }
        call.prepare(base + used);
        used += call.footprint();
        calls.push_back(std::move(call));
    }
    run_batch(calls, base);
    if (memory == Memory::heap) shmem_free(base);
}

}  // namespace conformance
