#include "spml/net/plugin.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/plugins.hpp"
#include "base/standard_io.hpp"
#include "base/threads.hpp"
#include "spml/gpu/local_buffers.hpp"
#include "spml/net/devices.hpp"

namespace isomer::spml::net {
namespace {

const char* name_of(Spml which) { return which == Spml::ucx ? "ucx" : "ofi"; }

// UCX crashes if it runs out of either as it starts.
constexpr std::size_t descriptors_to_start = 20;
constexpr std::size_t threads_to_start = 2;  // Its own, and the progress thread.

bool user_chose_devices() {
    return std::ranges::any_of(std::array{"UCX_NET_DEVICES", "UCX_TLS", "FI_PROVIDER"},
                               [](const char* name) { return std::getenv(name) != nullptr; });
}

std::optional<FastCard> card_to_use(const bootstrap::Launcher& launcher) {
    return launcher.has_one_host() || user_chose_devices() ? std::nullopt : find_fast_card();
}

// Collective.
bool all_offload(bootstrap::Launcher& launcher, const Link& link) {
    const std::vector<bool> hosts =
        launcher.survey(link.traits().offloads_rma, [](bool& all, bool next) { all &= next; });
    return std::ranges::all_of(hosts, std::identity());
}

}  // namespace

Spml preferred_link(const Settings& settings, const bootstrap::Launcher& launcher) {
    if (settings.spml) return *settings.spml;
    const auto is_installed = [](Spml which) {
        return exists(plugin_file(library_folder(), which));
    };
    const std::optional<FastCard> card = card_to_use(launcher);
    const bool wants_ofi = (card && card->link == Spml::ofi) || !is_installed(Spml::ucx);
    return wants_ofi && is_installed(Spml::ofi) ? Spml::ofi : Spml::ucx;
}

std::unique_ptr<Link> open_link(const Settings& settings, bootstrap::Launcher& launcher,
                                std::optional<Spml> agreed, std::uint64_t secret) {
    const std::filesystem::path folder = library_folder();
    const bool one_host = launcher.has_one_host();
    const std::optional<FastCard> card = card_to_use(launcher);
    const Spml which = agreed ? *agreed : preferred_link(settings, launcher);

    const LibraryThreadScope link_threads;
    require_room(descriptors_to_start, 0);
    require_threads(threads_to_start, [&] { launcher.barrier(); });
    const bool device_atomics = settings.atomics == AtomicsMode::device;
    LinkOptions options = {.n_pes = launcher.n_pes(),
                           .one_host = one_host,
                           .device_atomics = device_atomics,
                           .gpu_memory = gpu::program_has_cuda(),
                           .rma = settings.rma == RmaMode::native || device_atomics
                                      ? RmaUse::always
                                      : RmaUse::if_offloaded,
                           .group_memory = !settings.shortcut || device_atomics,
                           .secret = secret};
    auto link = open_link_in(folder, which, options);
    // A PE without a card would not serve the native operations of one that has.
    if (!one_host && !all_offload(launcher, *link) && link->traits().offloads_rma &&
        options.rma == RmaUse::if_offloaded) {
        link.reset();
        options.rma = RmaUse::never;
        link = open_link_in(folder, which, options);
    }
    if (card && !link->traits().pins_pages && launcher.my_pe() == launcher.host_pes()[0]) {
        say(fmt::format(
            "isomer: PE {}: this host has the fast card {}, but the job uses {}: oshinfo shows "
            "what each transport finds, and UCX_NET_DEVICES or FI_PROVIDER confirms the choice",
            launcher.my_pe(), card->name, link->description()));
    }
    return link;
}

std::filesystem::path plugin_file(const std::filesystem::path& library_folder, Spml which) {
    return isomer::plugin_file(library_folder, name_of(which));
}

std::unique_ptr<Link> open_link_in(const std::filesystem::path& library_folder, Spml which,
                                   const LinkOptions& options) {
    const char* name = name_of(which);
    if (which == Spml::ucx) {
        // As it loads, UCX would take over the program's handlers for crashes and SIGHUP.
        setenv("UCX_ERROR_SIGNALS", "", 0);
        setenv("UCX_DEBUG_SIGNO", "0", 0);
        // Its hooks on memory calls crash ThreadSanitizer's.
        if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) setenv("UCX_MEM_EVENTS", "n", 0);
        // The plug-in tunes TCP, which a job may well not use.
        setenv("UCX_WARN_UNUSED_ENV_VARS", "n", 0);
    } else {
        // So would the PSM library, which Debian's libfabric loads.
        setenv("IPATH_NO_BACKTRACE", "1", 0);
    }

    const std::filesystem::path path = plugin_file(library_folder, which);
    if (!std::filesystem::exists(path)) {
        fail("SHMEM_SPML={} needs {}, which is not part of this install", name, path.string());
    }
    void* factory = load_plugin(path, link_factory_name);
    return std::unique_ptr<Link>(reinterpret_cast<LinkFactory>(factory)(options));
}

}  // namespace isomer::spml::net
