// Where PE 0 writes the profile.
#pragma once

#include <filesystem>
#include <ostream>

#include "base/function_ref.hpp"

namespace isomer::inspect::profile {

class Folder {
public:
    static constexpr const char* summary_name = "summary.txt";
    static constexpr const char* trace_name = "trace.json";
    static constexpr const char* page_name = "report.html";

    // Creates it if need be, and throws unless the files could be written there. The program may
    // change its working directory afterwards.
    explicit Folder(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return path_; }
    // Replaces the file whole, or throws and leaves it as it was.
    void write(const char* name, FunctionRef<void(std::ostream&)> contents) const;

private:
    std::filesystem::path draft_of(const char* name) const;

    std::filesystem::path path_;
};

}  // namespace isomer::inspect::profile
