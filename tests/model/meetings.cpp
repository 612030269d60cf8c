#include "meetings.hpp"

#include <array>
#include <utility>

namespace model {
namespace {

constexpr std::size_t buffer_words = 200'000;
constexpr std::size_t syncs_per_epoch = 6;
constexpr std::size_t most_teams = 5;
constexpr std::size_t sync_words = SHMEM_SYNC_SIZE;

}  // namespace

Meetings::Meetings(Random& random, shmem_team_t reversed)
    : random_(random),
      teams_{{{}, reversed}},
      buffers_(allocate_region(buffer_words * sizeof(Word))),
      syncs_(allocate_region(syncs_per_epoch * sync_words * sizeof(long))) {
    static_assert(SHMEM_SYNC_VALUE == 0);
    for (int pe = npes - 1; pe >= 0; --pe) teams_[0].pes.push_back(pe);
}

Meetings::~Meetings() {
    for (; teams_.size() > 1; teams_.pop_back()) shmem_team_destroy(teams_.back().team);
    shmem_free(buffers_.start);
    shmem_free(syncs_.start);
}

void Meetings::take_step() {
    const Group& team = teams_[random_.below(teams_.size())];
    if (random_.one_in(6)) return split(Group(team));
    if (syncs_used_ == syncs_per_epoch || !random_.one_in(3)) return run_collective(team);

    Group set = {.pes = {},
                 .log_stride = random_.one_in(3) ? 1 : 0,
                 .sync = syncs_.real<long>(syncs_used_++ * sync_words)};
    for (int pe = random_.one_in(3) ? random_.below(npes) : 0; pe < npes; pe += 1 << set.log_stride)
        set.pes.push_back(pe);
    run_collective(set);
}

void Meetings::check() {
    buffers_.check("the collectives' buffers");
    syncs_.check("the pSync arrays");
    words_used_ = syncs_used_ = 0;
}

void Meetings::split(const Group& parent) {
    const int start = random_.below(parent.size());
    const int stride = std::array{1, 1, 2, -1}[random_.below(4)];
    Group team;
    for (int rank = start; rank >= 0 && rank < parent.size(); rank += stride)
        team.pes.push_back(parent.pes[rank]);
    if (parent.has_me()) {
        require(shmem_team_split_strided(parent.team, start, stride, team.size(), nullptr, 0,
                                         &team.team) == 0,
                "a split failed");
        require(shmem_team_my_pe(team.team) == (team.has_me() ? team.my_rank() : -1),
                "a new team has the wrong numbering");
    }
    keep(std::move(team));
}

void Meetings::keep(Group team) {
    if (teams_.size() < most_teams) return teams_.push_back(std::move(team));
    std::swap(team, teams_[1 + random_.below(most_teams - 1)]);
    shmem_team_destroy(team.team);
}

void Meetings::run_collective(const Group& group) {
    const bool is_set = group.sync != nullptr;
    const Kind kind = random_.below(is_set ? inscan : kind_count);
    const std::size_t members = group.size();
    const std::size_t parts_in = kind == alltoall ? members : 1;
    const std::size_t parts_out = kind >= fcollect && kind <= alltoall ? members : 1;
    // What follows the destination serves as an active set's pWrk.
    const std::size_t room = buffer_words - words_used_;
    const std::size_t parts = parts_in + parts_out + 1;
    if (room < parts + SHMEM_REDUCE_MIN_WRKDATA_SIZE) return;
    const std::size_t count = random_.size((room - SHMEM_REDUCE_MIN_WRKDATA_SIZE) / parts);
    const std::size_t source = words_used_;
    const std::size_t dest = kind >= sum && random_.one_in(3) ? source : source + parts_in * count;
    words_used_ += parts * count + SHMEM_REDUCE_MIN_WRKDATA_SIZE;
    const int root = random_.below(group.size());

    std::vector<std::vector<Word>> inputs(members, std::vector<Word>(parts_in * count));
    for (auto& input : inputs) {
        if (kind == collect) input.resize(random_.below(count + 1));
        for (Word& word : input) word = random_.bits() >> 24;  // Signed sums must not overflow.
    }
    for (std::size_t rank = 0; rank < members; ++rank) {
        const int pe = group.pes[rank];
        std::ranges::copy(inputs[rank], buffers_.modelled<Word>(pe, source));
        Word* out = buffers_.modelled<Word>(pe, dest);
        if (kind >= sum) std::fill_n(out, count, 0);
        for (std::size_t other = 0; other < members; ++other) {
            const std::vector<Word>& input = inputs[other];
            if (kind == broadcast && std::cmp_equal(other, root) && (!is_set || other != rank))
                std::ranges::copy(input, out);
            if (kind == fcollect || kind == collect) out = std::ranges::copy(input, out).out;
            if (kind == alltoall) out = std::copy_n(&input[rank * count], count, out);
            if (kind < sum || (kind == inscan && other > rank) || (kind == exscan && other >= rank))
                continue;
            for (std::size_t i = 0; i < count; ++i)
                out[i] = kind == maximum ? std::max(out[i], input[i]) : out[i] + input[i];
        }
        // The source is free again on return.
        if (dest != source) std::fill_n(buffers_.modelled<Word>(pe, source), parts_in * count, 0);
    }
    if (!group.has_me()) return;

    const std::vector<Word>& mine = inputs[group.my_rank()];
    std::ranges::copy(mine, buffers_.real<Word>(source));
    call(kind, group, buffers_.real<Word>(dest), buffers_.real<Word>(source),
         kind == collect ? mine.size() : count, root);
    if (dest != source) std::fill_n(buffers_.real<Word>(source), parts_in * count, 0);
    require_equal(buffers_.real<Word>(dest), buffers_.modelled<Word>(me, dest),
                  parts_out * count * sizeof(Word), "a collective's result");
}

void Meetings::call(Kind kind, const Group& group, Word* dest, Word* source, std::size_t count,
                    int root) {
    if (group.sync == nullptr) {
        const std::array routines = {shmem_uint64_fcollect,   shmem_uint64_collect,
                                     shmem_uint64_alltoall,   shmem_uint64_sum_reduce,
                                     shmem_uint64_max_reduce, shmem_uint64_sum_inscan,
                                     shmem_uint64_sum_exscan};
        const int status = kind == broadcast
                               ? shmem_uint64_broadcast(group.team, dest, source, count, root)
                               : routines[kind - fcollect](group.team, dest, source, count);
        return require(status == 0, "a collective failed");
    }
    const int start = group.pes[0];
    if (kind == broadcast) {
        shmem_broadcast64(dest, source, count, root, start, group.log_stride, group.size(),
                          group.sync);
    } else if (kind < sum) {
        std::array{shmem_fcollect64, shmem_collect64, shmem_alltoall64}[kind - fcollect](
            dest, source, count, start, group.log_stride, group.size(), group.sync);
    } else {
        auto* longs = reinterpret_cast<long*>(dest);
        (kind == sum ? shmem_long_sum_to_all : shmem_long_max_to_all)(
            longs, reinterpret_cast<long*>(source), static_cast<int>(count), start,
            group.log_stride, group.size(), longs + count, group.sync);
    }
}

}  // namespace model
