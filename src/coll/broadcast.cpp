#include <bit>

#include "coll/algorithms.hpp"
#include "coll/slices.hpp"

namespace isomer::coll {
namespace {

// Run by the root and by the other hosts' leaders, with hosts counted from the root's.
// A binomial tree: log2(h) steps of n bytes. Scattering sends each subtree only its own slices,
// and then gathers them, so that no host sends more than 2n bytes.
void spread(Group& group, Location dest, const std::byte* held, std::size_t size, int root_host,
            Spread how) {
    const int hosts = group.host_count();
    const auto from_root = [&](int host) { return (host + hosts - root_host) % hosts; };
    const auto me = static_cast<unsigned>(from_root(group.my_host()));
    if (me != 0) group.await_signal(0);

    const unsigned subtree = me == 0 ? std::bit_ceil(static_cast<unsigned>(hosts)) : me & -me;
    for (unsigned half = subtree / 2; half > 0; half /= 2) {
        const auto child = static_cast<int>(me + half);
        if (child >= hosts) continue;
        Slice part = {0, size};
        if (how == Spread::scatter_and_gather) {
            const int last = std::min(child + static_cast<int>(half), hosts) - 1;
            part.offset = slice_of(size, hosts, child).offset;
            part.size = slice_of(size, hosts, last).end() - part.offset;
        }
        group.put_and_signal(group.leader_of((child + root_host) % hosts), dest + part.offset,
                             held + part.offset, part.size, 0);
    }
    if (how == Spread::tree) return;

    // A slice may reach a host by both ways, but holds the same bytes each time.
    const auto own_slice = [&](int host, SliceVisitor visit) {
        visit(slice_of(size, hosts, from_root(host)));
    };
    HostGather{dest, held, own_slice, 1, root_host}.run(group);
}

}  // namespace

void broadcast_staged(Group& group, Buffers buffers, std::size_t size, int root, bool write_root) {
    Stage stage(size);
    if (group.rank() == root) std::copy_n(group.local(buffers.source), size, stage.data());
    stage.merge(group);
    if (group.rank() != root || write_root)
        std::copy_n(stage.data(), size, group.local(buffers.dest));
}

// One member of each host gets the data, and its neighbours copy it from there.
void broadcast_direct(Group& group, Buffers buffers, std::size_t size, int root, bool write_root,
                      Spread between_hosts) {
    group.sync();
    spml::Target holder = group.at(root, buffers.source);
    if (group.host_count() > 1) {
        const int root_host = group.host_of(root);
        if (group.my_host() != root_host) {
            holder = group.at(group.leader_of(group.my_host()), buffers.dest);
        }
        if (holder.pe == group.fabric().my_pe) {
            spread(group, buffers.dest, group.local(holder.location), size, root_host,
                   between_hosts);
        }
        group.sync_host();
    }
    const bool holds_in_dest = holder.pe == group.fabric().my_pe && holder.location == buffers.dest;
    if (!holds_in_dest && (group.rank() != root || write_root)) {
        group.route().get(group.local(buffers.dest), holder, size);
    }
    group.sync_host();
}

}  // namespace isomer::coll
