// What needs a large library is a plug-in, which lies in the library's folder.
#pragma once

#include <filesystem>
#include <string_view>

namespace isomer {

// Of the library that calls this.
std::filesystem::path library_folder();
std::filesystem::path plugin_file(const std::filesystem::path& folder, std::string_view name);
// Gives the function that the plug-in exports, or throws.
void* load_plugin(const std::filesystem::path& file, const char* function);

}  // namespace isomer
