#include "core/context.hpp"

#include "base/error.hpp"

namespace isomer::core {

void Context::open(const Self& self, shmem_team_t team, const Numbering& members, long options) {
    team_ = team;
    members_ = members;
    options_ = options;
    batching_ = false;
    creator_ = std::this_thread::get_id();
    route_.emplace(self.paths,
                   is_private() ? spml::ChannelUse::exclusive : spml::ChannelUse::shared);
    const Triplet triplet = members.as_triplet().value_or(Triplet{});
    lanes = route_->lanes();
    pes = {triplet.start, triplet.stride, static_cast<unsigned>(triplet.size)};
}

void Context::close() {
    route_->quiet();
    route_.reset();
    pes.size = 0;
}

void Context::reject_pe(int pe) const {
    fail("pe {} is out of range: {} has PEs 0 to {}", pe,
         team_ == SHMEM_TEAM_WORLD ? "this job" : "the context's team", members_.size() - 1);
}

}  // namespace isomer::core
