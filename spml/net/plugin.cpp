#include "spml/net/plugin.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"

namespace isomer::spml::net {

std::unique_ptr<Link> open_link(Spml which, const LinkOptions& options) {
    const char* name = which == Spml::ucx ? "ucx" : "ofi";
    if (which == Spml::ucx) {
        // As it loads, UCX would take over the program's handlers for crashes and SIGHUP.
        setenv("UCX_ERROR_SIGNALS", "", 0);
        setenv("UCX_DEBUG_SIGNO", "0", 0);
        // The plug-in tunes TCP, which a job may well not use.
        setenv("UCX_WARN_UNUSED_ENV_VARS", "n", 0);
    }

    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&open_link), &library);
    const std::filesystem::path path = std::filesystem::path(library.dli_fname)
                                           .replace_filename(fmt::format("libisomer-{}.so", name));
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
