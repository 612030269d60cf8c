// The members of a team or an active set, and the small steps that its collectives are made of.
//
// Members are sorted into hosts, each led by its lowest rank. Here a host is whatever PEs reach
// each other by loads and stores: with the shortcut off, every PE is one.
#pragma once

#include <span>
#include <vector>

#include "coll/kernels.hpp"
#include "coll/slots.hpp"
#include "core/fabric.hpp"
#include "core/numbering.hpp"

namespace isomer::coll {

using spml::Location;

class Group {
public:
    Group(const core::Fabric& fabric, const core::Numbering& members, Slot slot);
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;
    ~Group() = default;

    const core::Fabric& fabric() const { return fabric_; }
    const core::Numbering& members() const { return members_; }
    int size() const { return members_.size(); }
    int rank() const { return rank_; }
    spml::Route& route() { return route_; }
    spml::Target at(int rank, Location location) const { return {members_.pe(rank), location}; }
    std::byte* local(Location location) const { return fabric_.space.address_of(location); }

    int host_count() const { return static_cast<int>(host_starts_.size()) - 1; }
    int my_host() const { return my_host_; }
    int host_of(int rank) const;
    // Ascending.
    std::span<const int> ranks_on(int host) const {
        return {&ranks_by_host_[host_starts_[host]],
                ranks_by_host_.data() + host_starts_[host + 1]};
    }
    int leader_of(int host) const { return ranks_on(host)[0]; }
    bool is_leader() const { return place_on_host_ == 0; }
    int place_on_host() const { return place_on_host_; }
    // Whether each host has one run of ranks, which lets a scan work host by host.
    bool ranks_follow_hosts() const { return ranks_follow_hosts_; }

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
        sync_host();
    }
    // Every member calls it, but waits only for those on its host.
    void sync_host();
    // A sync during which this member does `work`, if it can. Nobody may depend on that being done.
    void sync_during(FunctionRef<void()> work, bool host_only);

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
    void combine_on_host(void* dest, const void* source, std::size_t size, Fold fold,
                         Exchange between_hosts);
    void combine_between_hosts(std::byte* value, std::size_t size, Fold fold);
    bool exchange_lower(int index, int count, FunctionRef<int(int)> rank_at, std::byte* lower,
                        const void* source, std::size_t size, Fold fold);
    void enter_huddle();
    void await_huddle();
    void post_cell(const void* payload, std::size_t size);
    const std::byte* await_cell(int place);
    void send_mail(int rank, int round, const void* payload, std::size_t size);
    const std::byte* await_mail(int round);
    void await(const std::uint64_t& counter, std::uint64_t value);

    const core::Fabric& fabric_;
    core::Numbering members_;
    int rank_;
    int slot_;
    SlotLayout layout_;
    spml::Route route_;
    std::vector<int> ranks_by_host_;
    std::vector<int> host_starts_;
    int my_host_ = 0;
    int place_on_host_ = 0;
    std::vector<Mailbox*> cells_;  // Both banks, for each member on this host.
    bool ranks_follow_hosts_ = false;
    bool flat_ = false;
    Huddle* huddle_ = nullptr;
    std::uint64_t cell_sequence_;
    std::uint64_t mail_sequence_;
    std::uint64_t arrivals_expected_;
};

}  // namespace isomer::coll
