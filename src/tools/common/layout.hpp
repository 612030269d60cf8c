// Where the headers and the library are, for a wrapper in the build tree or in an install.
#pragma once

#include "tools/common/command.hpp"

namespace isomer {

struct Layout {
    Words include_folders;
    std::string library_folder;
};

Layout find_layout(const std::filesystem::path& own_executable);

}  // namespace isomer
