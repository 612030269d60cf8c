// Runs the user's compiler with the flags that find Isomer.
#pragma once

#include <string_view>

namespace isomer::oshcc {

struct Language {
    std::string_view wrapper;
    std::string_view variable_suffix;  // ISOMER_<suffix> names the compiler.
    std::string_view default_compiler;
    std::string_view flags = {};  // For every compilation, separated by spaces.
};

// Returns an exit status, unless the compiler takes the process over.
int wrap_compiler(const Language& language, int argc, char** argv);

}  // namespace isomer::oshcc
