#include "runtime/wiring.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "spml/net/network.hpp"

namespace isomer::runtime {

Wiring::Wiring(const Settings& settings, bootstrap::Launcher& launcher, const Roster& roster,
               memheap::SegmentTable& segments)
    : settings_(settings),
      roster_(roster),
      my_pe_(launcher.my_pe()),
      nobody_(segments, launcher.n_pes()),
      only_me_(nobody_),
      mapped_(nobody_),
      island_of_(roster.host_of) {
    only_me_.add_self(my_pe_);
    mapped_.add_self(my_pe_);
    map_neighbours(launcher, segments.layout());
    if (!settings.shortcut) std::iota(island_of_.begin(), island_of_.end(), 0);

    const bool one_island = std::ranges::count(island_of_, 0) == launcher.n_pes();
    const bool device_atomics = settings.atomics == AtomicsMode::device;
    if (one_island && !device_atomics) {
        segments_with_cpu_atomics_ =
            roster.variables_shared ? segments.segment_count() : memheap::first_static_segment;
    }
    if (segments_with_cpu_atomics_ < segments.segment_count()) {
        transport_ = spml::net::open_network(settings, launcher, segments);
    }
    const spml::PeerMap* direct = settings.shortcut ? &mapped_ : &only_me_;
    paths_ = {direct, device_atomics ? &nobody_ : direct, transport_.get()};
    if (settings.shake.enabled) shake(launcher);
}

// Nothing counts as mapped any more, so that the collectives and locks are shaken too.
void Wiring::shake(bootstrap::Launcher& launcher) {
    // One seed serves every init of the process.
    static const std::uint64_t seed = [&] {
        const std::uint64_t chosen = settings_.shake.seed.value_or(roster_.seed % 1'000'000);
        if (my_pe_ == 0) fmt::print(stderr, "isomer: shaking with seed {}\n", chosen);
        return chosen;
    }();
    shaker_ = std::make_unique<spml::shake::Shaker>(paths_, launcher, seed);
    paths_ = {&nobody_, &nobody_, shaker_.get()};
    std::iota(island_of_.begin(), island_of_.end(), 0);
    segments_with_cpu_atomics_ = 0;
}

std::byte* Wiring::pointer_to(spml::Target target) {
    std::byte* address = mapped_.address_of(target);
    if (address != nullptr && shaker_) shaker_->expect_stores(target.pe);
    if (address != nullptr && !settings_.shortcut && target.pe != my_pe_) stores_overtake_ = true;
    return address;
}

// A host's PEs map each other only if all of them can.
void Wiring::map_neighbours(bootstrap::Launcher& launcher, const memheap::Layout& layout) {
    const std::span<const int> neighbours = launcher.host_pes();
    std::uint8_t reached_all = 1;
    for (std::size_t i = 0; i < neighbours.size(); ++i) {
        memheap::Mapping& mapping = neighbour_files_.emplace_back();
        if (neighbours[i] == my_pe_) continue;
        const FileDescriptor file = memheap::BackingFile::open(roster_.files[i]);
        mapping = {nullptr, layout.file_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file.get()};
        if (!mapping) {
            reached_all = 0;
            continue;
        }
        madvise(mapping.start(), layout.file_size(), MADV_DONTDUMP);
        madvise(mapping.start() + layout.heap_offset(), layout.heap_reserve, MADV_HUGEPAGE);
    }

    // This also waits until every file has its full size.
    const std::vector<std::uint8_t> reached = launcher.gather(reached_all);
    std::vector<bool> split_hosts(reached.size());
    for (int pe = 0; pe < launcher.n_pes(); ++pe) {
        if (reached[pe] == 0) split_hosts[roster_.host_of[pe]] = true;
    }
    for (int pe = 0; pe < launcher.n_pes(); ++pe) {
        if (split_hosts[roster_.host_of[pe]]) island_of_[pe] = pe;
    }
    if (split_hosts[roster_.host_of[my_pe_]]) neighbour_files_.clear();
    for (std::size_t i = 0; i < neighbour_files_.size(); ++i) {
        if (neighbours[i] == my_pe_) continue;
        mapped_.add_peer(neighbours[i], neighbour_files_[i].start(), roster_.variables_shared);
    }
}

std::vector<std::string> Wiring::explain() const {
    const std::string transport = transport_ ? transport_->description() : "";
    const auto way_to = [&](int pe) -> std::string {
        if (roster_.host_of[pe] != roster_.host_of[my_pe_]) return transport + ": another host";
        if (!mapped_.reaches_heap_of(pe)) {
            return transport + ": this host, but its PEs cannot open each other's /proc/PID/fd";
        }
        if (!settings_.shortcut) return transport + ": SHMEM_SHORTCUT is off";
        std::string way = "loads and stores: this host";
        if (!roster_.variables_shared) {
            way += fmt::format(
                "; static variables by {}: a PE had other threads when the library "
                "was loaded",
                transport);
        }
        if (settings_.atomics == AtomicsMode::device) {
            way += fmt::format("; atomics by {}: SHMEM_ATOMICS is device", transport);
        }
        return way;
    };

    std::map<std::string, std::vector<int>> pes_by_way;
    for (int pe = 0; pe < std::ssize(island_of_); ++pe) {
        if (pe != my_pe_) pes_by_way[way_to(pe)].push_back(pe);
    }
    std::vector<std::string> lines;
    lines.reserve(pes_by_way.size());
    for (const auto& [way, pes] : pes_by_way) {
        lines.push_back(fmt::format("reaches {} by {}", format_pes(pes), way));
    }
    return lines;
}

}  // namespace isomer::runtime
