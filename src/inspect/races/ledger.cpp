#include "inspect/races/ledger.hpp"

namespace isomer::inspect::races {

void Ledger::take(const Note& note, const Extent& extent, const Clock& clock) {
    switch (note.what) {
        case Note::What::fence: return streams_.fence(note.moment, clock, note.channel);
        case Note::What::quiet: return streams_.quiet(note.moment, clock, note.channel, note.tag);
        case Note::What::observed: observe(extent, note.moment, nullptr); return;
        case Note::What::completed:
        case Note::What::pending: break;
    }
    const Entry access = {
        0, note.moment, note.what == Note::What::completed ? note.moment : never,
        sites_.number_of(note.site),
        note.channel != 0 ? streams_.issue(note.moment, note.channel, note.tag) : 0};
    // An answer shows that the question has arrived, behind all that was fenced before it.
    if (access.done != never && access.stream != 0)
        streams_.arrived(note.moment, access.stream, note.moment, clock);
    enter(access, extent, clock);
}

void Ledger::enter(const Entry& access, const Extent& extent, const Clock& clock) {
    if (extent.count != 1) [[unlikely]] {
        return enter_blocks(access, extent, clock);
    }
    const std::uintptr_t start = extent.start;
    const auto enter_patch = [&](const Patch& patch) __attribute__((always_inline)) {
        enter(patch, access, clock, start);
    };
    shadow_.visit(start, extent.block, enter_patch);
}

[[gnu::noinline]] void Ledger::enter_blocks(const Entry& access, const Extent& extent,
                                            const Clock& clock) {
    if (extent.stride == static_cast<std::ptrdiff_t>(extent.block))
        return enter(access, {extent.start, extent.block * extent.count}, clock);
    for (std::size_t i = 0; i < extent.count; ++i)
        enter(access, {extent.start + i * extent.stride, extent.block}, clock);
}

bool Ledger::fence_would_order(const Entry& earlier, const Entry& later) const {
    // A blocking get comes after a fence too. A non-blocking one need not.
    return obeys_fences(kind_of(earlier)) &&
           (obeys_fences(kind_of(later)) || later.done != never) &&
           streams_.share_channel(earlier.stream, later.stream) &&
           streams_.channel_of(later.stream) % 2 == 0;
}

// For one that is not known to be done.
[[gnu::noinline]] bool Ledger::precedes(const Entry& earlier, const Entry& later,
                                        const Clock& clock) const {
    // A collective's dest is held against what its other members knew, but a PE's own are in order.
    if (is_collective(kind_of(earlier)) && is_collective(kind_of(later)) &&
        earlier.done.strand() == later.issued.strand() && earlier.done != never) {
        return true;
    }
    if (earlier.stream == 0) return false;
    return streams_.is_complete(earlier.stream, earlier.issued.epoch(), clock) ||
           (fence_would_order(earlier, later) &&
            streams_.is_fenced(earlier.stream, earlier.issued.epoch(), clock));
}

[[gnu::noinline]] void Ledger::report(const Entry& earlier, const Entry& later, const Clock& clock,
                                      std::uintptr_t address) {
    const auto access_of = [&](const Entry& entry) {
        return Access{sites_[entry.site], entry.issued, entry.done};
    };
    report_({address, access_of(earlier), access_of(later), clock[earlier.issued.strand()],
             streams_.channel_of(earlier.stream), fence_would_order(earlier, later)});
}

// Whether `old` gives way to `access`, as it does to a later one from the same site, and to a later
// plain write. Whatever races with the one races with the other, so memory stays bounded and no
// race is lost.
[[gnu::always_inline]] inline bool Ledger::judge(const Patch& patch, const Entry& old,
                                                 const Entry& access, const Clock& clock,
                                                 std::uintptr_t start) {
    const bool same_site = old.site == access.site;
    const bool replaceable =
        same_site || (overwrites(kind_of(access)) && old.issued != access.issued);
    if (clock.knows(old.done)) return replaceable;

    const std::uint32_t one = old.issued.strand();
    const std::uint32_t other = access.issued.strand();
    const bool same_source = same_site && old.stream == access.stream && one == other;
    const bool same_pe = one == other || one % n_pes_ == other % n_pes_;
    if (!conflict(sites_[old.site], sites_[access.site], same_pe)) {
        return same_source ||
               (replaceable && clock.knows(old.issued) && precedes(old, access, clock));
    }
    if (precedes(old, access, clock)) return replaceable;
    const std::size_t first = std::countr_zero(old.mask & patch.touched) * patch.unit;
    report(old, access, clock, std::max(start, patch.start + first));
    return same_source;
}

// A read that repeats its site's last one, which no write has met since, only takes its place.
[[gnu::always_inline]] inline bool Ledger::renew(const Patch& patch, const Entry& access) {
    const LastRead& last = last_read_of(access.site);
    if (last.entries != &patch.entries || last.site != access.site || last.mask != patch.touched ||
        last.strand != access.issued.strand() || last.index >= patch.entries.size() ||
        access.stream != 0) {
        return false;
    }
    Entry& entry = patch.entries.begin()[last.index];
    if (entry.site != access.site || entry.mask != patch.covered ||
        entry.issued.strand() != last.strand || entry.stream != 0) {
        return false;
    }
    entry.issued = access.issued;
    entry.done = access.done;
    return true;
}

[[gnu::always_inline]] inline void Ledger::enter(const Patch& patch, const Entry& access,
                                                 const Clock& clock, std::uintptr_t start) {
    const SiteNumber site = access.site;
    const Moment issued = access.issued;
    if (!writes(site) && renew(patch, access)) return;

    Entries& entries = patch.entries;
    Entry* twin = nullptr;
    Entry* vacant = nullptr;
    for (Entry *next = entries.begin(), *end = entries.end(); next != end;) {
        Entry& old = *next++;
        if (old.site != site && !writes(old.site | site)) continue;
        if ((old.mask & patch.touched) != 0) {
            if (writes(site)) last_read_of(old.site).entries = nullptr;
            if (judge(patch, old, access, clock, start)) old.mask &= ~patch.covered;
        }
        if (old.mask == 0 && vacant == nullptr) {
            vacant = &old;
        } else if (old.mask == 0) {
            entries.remove(*--next);
            --end;
        } else if (old.issued == issued && old.site == site && old.done == access.done &&
                   old.stream == access.stream) {
            twin = &old;
        }
    }
    if (twin != nullptr || !patch.is_home) {
        if (patch.is_home) twin->mask |= patch.covered;
        if (vacant != nullptr) entries.remove(*vacant);
        return;
    }
    Entry* home = vacant != nullptr ? vacant : &shadow_.add_to(entries);
    *home = {patch.covered, issued, access.done, site, access.stream};
    if (!writes(site) && access.stream == 0) {
        last_read_of(site) = {&entries, patch.touched, site, issued.strand(),
                              static_cast<std::size_t>(home - entries.begin())};
    }
}

bool Ledger::observe(const Extent& extent, Moment moment, Clock* clock, bool itself) {
    bool news = false;
    shadow_.visit(extent.start, extent.block, [&](const Patch& patch) {
        for (std::size_t i = 0, count = patch.entries.size(); i < count; ++i) {
            Entry& entry = patch.entries.begin()[i];
            Entry seen = entry;
            seen.mask &= patch.touched;
            if (seen.mask == 0 || !writes(kind_of(seen))) continue;

            const Clock& issuers = clock_of(seen.issued.strand());
            for (std::size_t s = 0; clock != nullptr && s < issuers.epochs.size(); ++s)
                news |= s != seen.issued.strand() && clock->learn(s, issuers[s]);
            news |= clock != nullptr && clock->learn(seen.issued.strand(), seen.issued.epoch());
            if (seen.stream == 0 || streams_.channel_of(seen.stream) % 2 != 0) continue;
            streams_.arrived(moment, seen.stream, seen.issued, issuers);

            if (!itself || seen.done == seen.issued || seen.done == always ||
                (seen.done != never && seen.done.strand() == moment.strand())) {
                continue;
            }
            // There is room for one witness. With more, everybody is taken to know.
            seen.done = seen.done == never ? moment : always;
            entry.mask &= ~seen.mask;
            (entry.mask == 0 ? entry : shadow_.add_to(patch.entries)) = seen;
        }
    });
    return news;
}

}  // namespace isomer::inspect::races
