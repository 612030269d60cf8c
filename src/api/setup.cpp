#include "api/setup.hpp"

#include <cstring>

#include "core/arguments.hpp"

namespace isomer::api {
namespace {

// Programs label their last output with these, so they still answer after finalize.
template <class Query>
int ask_launcher(Call call, Query query) {
    if (has_finalized()) return reporting(call, [&] { return query(bootstrap::launcher()); });
    return guarded(call, [&](Job& job) { return query(job.launcher); });
}

}  // namespace

void query_initialized(Call call, int* initialized) {
    reporting(call, [&] {
        core::require_pointer("initialized", initialized);
        *initialized = library != nullptr ? 1 : 0;
    });
}

void query_thread(Call call, int* provided) {
    guarded(call, [&](Job& /*job*/) {
        core::require_pointer("provided", provided);
        *provided = library.load()->thread_level;
    });
}

int my_pe(Call call) {
    return ask_launcher(call, [](const bootstrap::Launcher& launcher) { return launcher.my_pe(); });
}

int n_pes(Call call) {
    return ask_launcher(call, [](const bootstrap::Launcher& launcher) { return launcher.n_pes(); });
}

int pe_accessible(Call call, int pe) {
    return guarded(call, [&](Job& job) { return pe >= 0 && pe < job.self.n_pes ? 1 : 0; });
}

int addr_accessible(Call call, const void* address, int pe) {
    return guarded(call, [&](Job& job) {
        const auto location = job.segments.locate(address, 1);
        const bool in_job = pe >= 0 && pe < job.self.n_pes;
        return in_job && location && job.segments.of(*location).has_member(pe) ? 1 : 0;
    });
}

void* team_ptr(Call call, shmem_team_t team, const void* dest, int pe) {
    return guarded(call, [&](Job& job) -> void* {
        const runtime::Team* found = job.teams.find(team);
        const auto location = job.segments.locate(dest, 1);
        if (found == nullptr || !location || pe < 0 || pe >= found->group.size()) return nullptr;
        return job.wiring.pointer_to(found->group.at(pe, *location));
    });
}

void info_get_version(Call call, int* major, int* minor) {
    reporting(call, [&] {
        core::require_pointer("major", major);
        core::require_pointer("minor", minor);
        *major = SHMEM_MAJOR_VERSION;
        *minor = SHMEM_MINOR_VERSION;
    });
}

void info_get_name(Call call, char* name) {
    reporting(call, [&] {
        core::require_pointer("name", name);
        std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
    });
}

void pcontrol(Call call, int level) {
    if (library != nullptr) reporting(call, [&] { notify(&inspect::Observer::set_level, level); });
}

}  // namespace isomer::api
