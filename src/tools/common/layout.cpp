#include "tools/common/layout.hpp"

namespace isomer {

Layout find_layout(const std::filesystem::path& own_executable) {
    const std::filesystem::path folder = own_executable.parent_path();
    std::error_code build_tree_is_gone;
    if (equivalent(folder, ISOMER_BUILD_ROOT "/src/tools", build_tree_is_gone)) {
        return {{ISOMER_BUILD_ROOT "/include", ISOMER_SOURCE_ROOT "/include"},
                ISOMER_BUILD_ROOT "/src"};
    }
    return {{(folder / ISOMER_INCLUDE_FROM_BIN).lexically_normal()},
            (folder / ISOMER_LIB_FROM_BIN).lexically_normal()};
}

}  // namespace isomer
