#include "base/plugins.hpp"

#include <dlfcn.h>

#include <array>
#include <climits>

#include "base/error.hpp"

namespace isomer {

// The loader may have been given a relative path, and the program has since changed its folder.
std::filesystem::path library_folder() {
    Dl_info symbol{};
    void* library = nullptr;
    dladdr1(reinterpret_cast<void*>(&library_folder), &symbol, &library, RTLD_DL_LINKMAP);
    std::array<char, PATH_MAX> folder{};
    dlinfo(library, RTLD_DI_ORIGIN, folder.data());
    return folder.data();
}

std::filesystem::path plugin_file(const std::filesystem::path& folder, std::string_view name) {
    return folder / fmt::format("libisomer-{}.so", name);
}

// It is never unloaded: drivers and network libraries leave threads and hooks behind.
void* load_plugin(const std::filesystem::path& file, const char* function) {
    if (!exists(file)) fail("{} is not part of this install", file.string());
    void* plugin = dlopen(file.c_str(), RTLD_NOW | RTLD_NODELETE);
    void* found = plugin != nullptr ? dlsym(plugin, function) : nullptr;
    if (found == nullptr) fail("could not load {}: {}", file.filename().string(), dlerror());
    return found;
}

}  // namespace isomer
