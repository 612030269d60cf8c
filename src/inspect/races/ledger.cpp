#include "inspect/races/ledger.hpp"

namespace isomer::inspect::races {

void Ledger::take(const Note& note, const Clock& clock) {
    switch (note.what) {
        case Note::What::fence: return streams_.fence(note.moment, clock, note.channel);
        case Note::What::quiet: return streams_.quiet(note.moment, clock, note.channel, note.tag);
        case Note::What::observed: observe(note.extent, note.moment, nullptr); return;
        case Note::What::completed:
        case Note::What::pending: break;
    }
    const Entry access = {
        0, note.moment, note.what == Note::What::completed ? note.moment : never, note.site,
        note.channel != 0 ? streams_.issue(note.moment, note.channel, note.tag) : 0};
    // An answer shows that the question has arrived, behind all that was fenced before it.
    if (access.done != never && access.stream != 0)
        streams_.arrived(note.moment, access.stream, note.moment, clock);
    Extent extent = note.extent;
    if (extent.stride == static_cast<std::ptrdiff_t>(extent.block))
        extent = {extent.start, extent.block * extent.count};
    for (std::size_t i = 0; i < extent.count; ++i, extent.start += extent.stride) {
        shadow_.visit(extent.start, extent.block,
                      [&](const Patch& patch) { enter(patch, access, clock, extent.start); });
    }
}

bool Ledger::fence_would_order(const Entry& earlier, const Entry& later) const {
    // A blocking get comes after a fence too. A non-blocking one need not.
    return obeys_fences(earlier.site.kind) &&
           (obeys_fences(later.site.kind) || later.done != never) &&
           streams_.share_channel(earlier.stream, later.stream) &&
           streams_.channel_of(later.stream) % 2 == 0;
}

bool Ledger::precedes(const Entry& earlier, const Entry& later, const Clock& clock) const {
    if (clock.knows(earlier.done)) return true;
    // A collective's dest is held against what its other members knew, but a PE's own are in order.
    if (is_collective(earlier.site.kind) && is_collective(later.site.kind) &&
        earlier.done.strand == later.issued.strand && earlier.done != never) {
        return true;
    }
    if (earlier.stream == 0) return false;
    return streams_.is_complete(earlier.stream, earlier.issued.epoch, clock) ||
           (fence_would_order(earlier, later) &&
            streams_.is_fenced(earlier.stream, earlier.issued.epoch, clock));
}

// An entry gives way to a later one from the same site, and to a later plain write. Whatever races
// with the one races with the other, so memory stays bounded and no race is lost.
void Ledger::enter(const Patch& patch, Entry access, const Clock& clock, std::uintptr_t start) {
    const Kind kind = access.site.kind;
    const bool overwrites = kind == Kind::store || kind == Kind::write;
    Entry* twin = nullptr;
    Entry* unused = nullptr;
    for (Entry& old : patch.entries) {
        const bool same_site = old.site == access.site;
        const bool same_source =
            same_site && old.stream == access.stream && old.issued.strand == access.issued.strand;
        if (const std::uint64_t shared = old.mask & patch.touched) {
            const bool clashes = conflict(
                old.site, access.site, old.issued.strand % n_pes_ == access.issued.strand % n_pes_);
            const bool replaceable = same_site || (overwrites && old.issued != access.issued);
            const bool ordered = (same_source && !clashes) ||
                                 ((clashes || replaceable) && precedes(old, access, clock));
            if (clashes && !ordered) [[unlikely]] {
                report_({std::max(start, patch.start + std::countr_zero(shared) * patch.unit), old,
                         access, clock[old.issued.strand], streams_.channel_of(old.stream),
                         fence_would_order(old, access)});
            }
            if (same_source || (replaceable && ordered)) old.mask &= ~patch.covered;
        }
        if (same_source && old.issued == access.issued && old.done == access.done) twin = &old;
        if (old.mask == 0) unused = &old;
    }
    if (!patch.is_home) return;
    access.mask = patch.covered;
    if (twin != nullptr) {
        twin->mask |= access.mask;
    } else if (unused != nullptr) {
        *unused = access;
    } else {
        patch.entries.push_back(access);
    }
}

bool Ledger::observe(const Extent& extent, Moment moment, Clock* clock, bool itself) {
    bool news = false;
    shadow_.visit(extent.start, extent.block, [&](const Patch& patch) {
        for (std::size_t i = 0, count = patch.entries.size(); i < count; ++i) {
            Entry seen = patch.entries[i];
            seen.mask &= patch.touched;
            if (seen.mask == 0 || !writes(seen.site.kind)) continue;

            const Clock& issuers = clock_of(seen.issued.strand);
            for (std::size_t s = 0; clock != nullptr && s < issuers.epochs.size(); ++s)
                news |= s != seen.issued.strand && clock->learn(s, issuers[s]);
            news |= clock != nullptr && clock->learn(seen.issued.strand, seen.issued.epoch);
            if (seen.stream == 0 || streams_.channel_of(seen.stream) % 2 != 0) continue;
            streams_.arrived(moment, seen.stream, seen.issued, issuers);

            if (!itself || seen.done == seen.issued || seen.done == always ||
                (seen.done != never && seen.done.strand == moment.strand)) {
                continue;
            }
            // There is room for one witness. With more, everybody is taken to know.
            seen.done = seen.done == never ? moment : always;
            if ((patch.entries[i].mask &= ~seen.mask) == 0) {
                patch.entries[i] = seen;
            } else {
                const auto unused = std::ranges::find(patch.entries, 0U, &Entry::mask);
                (unused != patch.entries.end() ? *unused : patch.entries.emplace_back()) = seen;
            }
        }
    });
    return news;
}

}  // namespace isomer::inspect::races
