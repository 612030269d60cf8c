#include "inspect/profile/folder.hpp"

#include <unistd.h>

#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace isomer::inspect::profile {

namespace fs = std::filesystem;

Folder::Folder(const fs::path& path) : path_(fs::absolute(path)) {
    const auto refuse = [&](const std::string& reason) {
        fail("cannot write a profile into {}: {}; give --profile or SHMEM_PROFILE another folder",
             quote(path_.native()), reason);
    };
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) refuse(error.message());
    for (const char* name : {summary_name, trace_name, page_name}) {
        if (fs::is_directory(path_ / name, error)) refuse(fmt::format("its {} is a folder", name));
    }
    // Permissions do not tell of a read-only or a special file system.
    if (!std::ofstream(draft_of(page_name))) refuse(std::generic_category().message(errno));
    fs::remove(draft_of(page_name), error);
}

void Folder::write(const char* name, FunctionRef<void(std::ostream&)> contents) const {
    const fs::path draft = draft_of(name);
    std::ofstream file(draft);
    if (file) {
        contents(file);
        file.close();
    }
    if (file && std::rename(draft.c_str(), (path_ / name).c_str()) == 0) return;
    const std::string reason = std::generic_category().message(errno);
    std::remove(draft.c_str());
    fail("cannot write {}: {}", quote((path_ / name).native()), reason);
}

fs::path Folder::draft_of(const char* name) const {
    return path_ / fmt::format(".{}.{}", name, getpid());
}

}  // namespace isomer::inspect::profile
