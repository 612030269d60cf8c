// The members of a team or an active set, and the small steps that its collectives are made of.
//
// Members are sorted into islands, each led by its lowest rank. An island is whatever PEs reach
// each other by loads and stores: a host, or with the shortcut off a single PE.
#pragma once

#include <span>
#include <vector>

#include "coll/kernels.hpp"
#include "coll/slots.hpp"
#include "core/numbering.hpp"
#include "core/self.hpp"

namespace isomer::coll {

using spml::Location;

class Group {
public:
    Group(const core::Self& self, const core::Numbering& members, Slot slot);
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;
    ~Group() = default;

    const core::Self& self() const { return self_; }
    const core::Numbering& members() const { return members_; }
    int size() const { return members_.size(); }
    int rank() const { return rank_; }
    spml::Route& route() { return route_; }
    spml::Target at(int rank, Location location) const { return {members_.pe(rank), location}; }
    std::byte* local(Location location) const { return self_.segments.address_of(location); }

    int island_count() const { return static_cast<int>(island_starts_.size()) - 1; }
    int my_island() const { return my_island_; }
    int island_of(int rank) const;
    // Ascending.
    std::span<const int> ranks_on(int island) const {
        return {&ranks_by_island_[island_starts_[island]],
                ranks_by_island_.data() + island_starts_[island + 1]};
    }
    int leader_of(int island) const { return ranks_on(island)[0]; }
    bool is_leader() const { return place_on_island_ == 0; }
    int place_on_island() const { return place_on_island_; }
    // Whether each island has one run of ranks, which lets a scan work island by island.
    bool ranks_follow_islands() const { return ranks_follow_islands_; }

    // Every member's `source` folded in one fixed order, so that all get the same bits. `size` is
    // at most Mailbox::capacity, `dest` may be `source`, and neither need be symmetric.
    void combine(void* dest, const void* source, std::size_t size, Fold fold);
    // The same limits. Gives the fold of the lower ranks' `source`; false on rank 0, which has
    // none.
    bool combine_lower(void* dest, const void* source, std::size_t size, Fold fold);
    std::uint64_t highest(std::uint64_t value);
    void sync() {
        if (huddle_ == nullptr) return combine(nullptr, nullptr, 0, nullptr);
        ++mail_sequence_;
        sync_island();
    }
    // Every member calls it, but waits only for those on its island.
    void sync_island();
    // A sync during which this member does `work`, if it can. Nobody may depend on that being done.
    void sync_during(FunctionRef<void()> work, bool island_only);

    // Between two syncs, each `step` below 62 carries at most one signal to a member.
    void put_and_signal(int rank, Location dest, const void* source, std::size_t size, int step);
    void signal(int rank, int step) { put_and_signal(rank, {}, nullptr, 0, step); }
    void await_signal(int step);
    // Any number of members may add to this counter, between two syncs.
    Location arrivals() const { return layout_.arrivals(slot_); }
    void await_arrivals(std::size_t count);

    // How far this member has come. All members count alike.
    core::Meeting meeting() const;
    // The last collective call. Afterwards no member touches this one's slot, except to look at a
    // counter that can only rise.
    Slot close();

private:
    template <class Exchange>
    void combine_on_island(void* dest, const void* source, std::size_t size, Fold fold,
                           Exchange between_islands);
    void combine_between_islands(std::byte* value, std::size_t size, Fold fold);
    bool exchange_lower(int index, int count, FunctionRef<int(int)> rank_at, std::byte* lower,
                        const void* source, std::size_t size, Fold fold);
    void enter_huddle();
    void await_huddle();
    void post_cell(const void* payload, std::size_t size);
    const std::byte* await_cell(int place);
    void send_mail(int rank, int round, const void* payload, std::size_t size);
    const std::byte* await_mail(int round);
    void await(const std::uint64_t& counter, std::uint64_t value);

    const core::Self& self_;
    core::Numbering members_;
    int rank_;
    int slot_;
    SlotLayout layout_;
    spml::Route route_;
    std::vector<int> ranks_by_island_;
    std::vector<int> island_starts_;
    int my_island_ = 0;
    int place_on_island_ = 0;
    std::vector<Mailbox*> cells_;  // Both banks, for each member on this island.
    bool ranks_follow_islands_ = false;
    bool flat_ = false;
    Huddle* huddle_ = nullptr;
    std::uint64_t cell_sequence_;
    std::uint64_t mail_sequence_;
    std::uint64_t arrivals_expected_;
};

}  // namespace isomer::coll
