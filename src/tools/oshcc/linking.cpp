#include "tools/oshcc/linking.hpp"

#include <algorithm>
#include <initializer_list>

namespace isomer::oshcc {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
    return std::ranges::find(choices, word) != choices.end();
}

bool stops_before_linking(std::string_view option) {
    return is_one_of(option, {"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only", "--analyze"});
}

bool takes_next_word(std::string_view option) {
    return is_one_of(option, {"-o",          "-x",
                              "-I",          "-L",
                              "-D",          "-U",
                              "-B",          "-MF",
                              "-MT",         "-MQ",
                              "-include",    "-imacros",
                              "-isystem",    "-iquote",
                              "-idirafter",  "-isysroot",
                              "--sysroot",   "--param",
                              "-target",     "-Xlinker",
                              "-Xassembler", "-Xpreprocessor",
                              "-Xclang",     "-J"});
}

bool is_header(const std::string& file, std::string_view language) {
    if (language != "none") return language.ends_with("-header");
    return is_one_of(std::filesystem::path(file).extension().native(),
                     {".h", ".hh", ".hpp", ".hxx"});
}

}  // namespace

bool will_link(const Words& arguments) {
    bool has_input = false;
    std::string_view language = "none";
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::string& word = arguments[i];
        if (stops_before_linking(word)) return false;
        if (takes_next_word(word)) {
            // Without its value, the option would swallow the first of our flags.
            if (++i == arguments.size()) return false;
            if (word == "-x") language = arguments[i];
        } else if (word.starts_with("-x")) {
            language = std::string_view(word).substr(2);
        } else if (word.starts_with("-l") || word.starts_with("-Wl,")) {
            has_input = true;
        } else if (word == "-" || !word.starts_with('-')) {
            has_input = has_input || !is_header(word, language);
        }
    }
    return has_input;
}

}  // namespace isomer::oshcc
