#include "spml/net/plugin.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/error.hpp"

namespace isomer::spml::net {
namespace {

const char* name_of(Spml which) { return which == Spml::ucx ? "ucx" : "ofi"; }

}  // namespace

std::unique_ptr<Link> open_link(Spml which, const LinkOptions& options) {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&open_link), &library);
    return open_link_in(std::filesystem::path(library.dli_fname).parent_path(), which, options);
}

std::filesystem::path plugin_file(const std::filesystem::path& library_folder, Spml which) {
    return library_folder / fmt::format("libisomer-{}.so", name_of(which));
}

std::unique_ptr<Link> open_link_in(const std::filesystem::path& library_folder, Spml which,
                                   const LinkOptions& options) {
    const char* name = name_of(which);
    if (which == Spml::ucx) {
        // As it loads, UCX would take over the program's handlers for crashes and SIGHUP.
        setenv("UCX_ERROR_SIGNALS", "", 0);
        setenv("UCX_DEBUG_SIGNO", "0", 0);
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
    // Never unloaded: network libraries leave threads and hooks behind.
    void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE);
    void* factory = plugin != nullptr ? dlsym(plugin, link_factory_name) : nullptr;
    if (factory == nullptr) fail("could not load the {} transport: {}", name, dlerror());
    return std::unique_ptr<Link>(reinterpret_cast<LinkFactory>(factory)(options));
}

}  // namespace isomer::spml::net
