#include "runtime/wiring.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/standard_io.hpp"
#include "base/text.hpp"
#include "spml/net/network.hpp"

namespace isomer::runtime {

using spml::Reach;

Wiring::Wiring(const Settings& settings, bootstrap::Launcher& launcher, const Roster& roster,
               memheap::SegmentTable& segments, spml::net::LinkOpener open_link)
    : settings_(settings), roster_(roster), my_pe_(launcher.my_pe()), segments_(segments) {
    if (!roster.program_names.empty()) separate_programs(launcher);
    map_neighbours(launcher);
    const Reach reach = settings.shortcut || launcher.n_pes() == 1 ? Reach::mapped : Reach::own;
    paths_ = {&segments, reach, settings.atomics == AtomicsMode::device ? Reach::none : reach,
              nullptr};
    const auto is_direct = [&](const auto& segment) { return paths_.has_direct_atomics(*segment); };
    if (!std::ranges::all_of(segments.all(), is_direct)) {
        transport_ = spml::net::open_network(
            settings, launcher, segments, open_link(settings, launcher, roster.link, roster.secret),
            roster.secret);
        paths_.transport = transport_.get();
    }
    if (settings.shake.enabled) shake(launcher);
}

// Nothing counts as mapped any more, so that the collectives and locks are shaken too.
void Wiring::shake(bootstrap::Launcher& launcher) {
    // One seed serves every init of the process.
    static const std::uint64_t seed = [&] {
        const std::uint64_t chosen = settings_.shake.seed.value_or(roster_.seed % 1'000'000);
        if (my_pe_ == 0) say(fmt::format("isomer: shaking with seed {}", chosen));
        return chosen;
    }();
    shaker_ = std::make_unique<spml::shake::Shaker>(paths_, launcher, seed);
    paths_ = {&segments_, Reach::none, Reach::none, shaker_.get()};
}

std::byte* Wiring::pointer_to(spml::Target target) {
    const bool was_lent = segments_.is_lent(target.pe);
    std::byte* address = segments_.lend(target.pe, target.location);
    if (shaker_ && address != nullptr && !was_lent) shaker_->release_to(target.pe);
    return address;
}

// Static data is symmetric only among the PEs that run one executable.
void Wiring::separate_programs(bootstrap::Launcher& launcher) {
    const auto why_not = [&launcher, names = roster_.program_names](int pe) {
        const std::string mine = launcher.fetch(launcher.my_pe(), names);
        const std::string theirs = launcher.fetch(pe, names);
        return fmt::format(
            "static data is not symmetric with PE {}, which runs {}{} while this PE runs {}: use "
            "memory from shmem_malloc, or one executable",
            pe, theirs == mine ? "another build of " : "", theirs, mine);
    };
    for (const auto& segment : segments_.all()) {
        if (segment->kind == memheap::MemoryKind::variables || !segment->is_writable())
            segment->set_members(roster_.runs_my_program, why_not);
    }
}

// A host's PEs map each other only if all of them can. Start-up maps a file for every pair of PEs,
// so each takes a single mmap, into a range that is reserved for all of them.
void Wiring::map_neighbours(bootstrap::Launcher& launcher) {
    const memheap::Layout& layout = roster_.layout;
    const std::size_t room = (launcher.host_pes().size() - 1) * layout.file_size();
    neighbours_ = memheap::Mapping::reserve(room + memheap::huge_page);
    // A huge page can only be mapped as one at an aligned address.
    auto* const first = reinterpret_cast<std::byte*>(
        align_up(reinterpret_cast<std::uintptr_t>(neighbours_.start()), memheap::huge_page));
    std::vector<std::pair<int, std::byte*>> files;
    launcher.share_descriptor(segments_.heap().backing.file->descriptor(), [&](int pe, int file) {
        std::byte* start = first + files.size() * layout.file_size();
        if (neighbours_ && memheap::map_file_at(start, layout.file_size(), file, 0))
            files.emplace_back(pe, start);
    });
    madvise(first, room, MADV_DONTDUMP);  // Dumping a hole would fill it.

    const std::vector<bool> whole_hosts = launcher.survey(
        files.size() + 1 == launcher.host_pes().size(), [](bool& all, bool next) { all &= next; });
    if (!whole_hosts[launcher.host_number(my_pe_)]) files.clear();
    if (files.empty()) neighbours_ = {};
    std::vector<int> islands(launcher.n_pes());
    for (int pe = 0; pe < launcher.n_pes(); ++pe)
        islands[pe] = whole_hosts[launcher.host_number(pe)] ? roster_.host_of[pe] : pe;
    for (const auto& segment : segments_.all()) {
        const bool in_file =
            segment->kind != memheap::MemoryKind::variables || roster_.variables_shared;
        if (segment->backing.file == nullptr || !in_file) continue;
        for (const auto& [pe, start] : files) {
            if (segment->has_member(pe)) segment->set_base(pe, start + segment->backing.offset);
        }
        segment->set_islands(islands);
    }
}

std::vector<std::string> Wiring::explain() const {
    const std::string transport = transport_ ? transport_->description() : "";
    const auto way_to = [&](int pe) -> std::string {
        if (roster_.host_of[pe] != roster_.host_of[my_pe_]) return transport + ": another host";
        if (segments_.heap().bases()[pe] == nullptr) {
            return transport + ": this host, but its PEs could not pass each other their memory";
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
    for (int pe = 0; pe < std::ssize(roster_.host_of); ++pe) {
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
