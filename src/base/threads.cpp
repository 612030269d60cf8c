#include "base/threads.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <mutex>
#include <set>
#include <string>

namespace isomer {
namespace {

std::mutex library_threads_mutex;

// Never destroyed: the library still runs after static destructors have.
std::set<int>& library_threads() {
    static auto* ids = new std::set<int>;
    return *ids;
}

}  // namespace

std::vector<int> thread_ids() {
    std::vector<int> ids;
    std::error_code unreadable;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
        ids.push_back(std::stoi(task.path().filename()));
    }
    std::ranges::sort(ids);
    return ids;
}

std::size_t program_thread_count() {
    const std::vector<int> ids = thread_ids();
    if (ids.empty()) return SIZE_MAX;
    const std::lock_guard lock(library_threads_mutex);
    return std::ranges::count_if(ids, [](int id) { return !library_threads().contains(id); });
}

SignalsBlocked::SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

LibraryThreadScope::~LibraryThreadScope() {
    const std::vector<int> after = thread_ids();
    const std::lock_guard lock(library_threads_mutex);
    // The id of a thread that has ended may go to one of the program's.
    std::erase_if(library_threads(),
                  [&](int id) { return !std::ranges::binary_search(after, id); });
    std::ranges::set_difference(after, before_,
                                std::inserter(library_threads(), library_threads().end()));
}

}  // namespace isomer
