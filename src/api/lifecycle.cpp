// Loading, init, finalize and exit.
#include <isomer/gpu_constants.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "api/global_exit.hpp"
#include "api/routines/gpu_heap.hpp"
#include "api/routines/setup.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/plugins.hpp"
#include "base/standard_io.hpp"
#include "base/threads.hpp"
#include "bootstrap/hub_client.hpp"
#include "inspect/check/checker.hpp"
#include "inspect/races/detector.hpp"
#include "runtime/endings.hpp"
#include "runtime/forced_exit.hpp"

namespace isomer::api {
namespace {

struct Process {
    std::mutex mutex;
    std::atomic<int> depth = 0;  // Inits not yet finalized.
    pid_t pid = 0;               // Of the process that first initialized; a forked child is no PE.
    bootstrap::Seat seat = {0, 0};  // In the first job that it joined.
    bool by_start_pes = false;
    int exit_status = 0;
    std::atomic<bool> leaving = false;  // Peers are hanging up, which other threads may see.
};
constinit Process process;
static_assert(std::is_trivially_destructible_v<Process>, "it is used after static destructors");

// A child of fork is no PE, though it has all of one's state. Its exit handlers may well free
// symmetric memory, which would take its parent's place in a barrier.
void disown_library() {
    open_to_calls = library = nullptr;
    fast.job = nullptr;  // What is left are plain loads and stores, which harm nobody.
    fast.shortcuts.outbox = isomer_facts.outbox = nullptr;
    fast.shortcuts.lanes = isomer_facts.lanes = nullptr;
    inspect::races::disown();
    const pid_t parent = process.pid;
    (new (&process) Process)->pid = parent;
}

bool is_forked_child() { return process.pid != 0 && process.pid != getpid(); }

void forget_parents_job() {
    if (!is_forked_child()) return;
    bootstrap::abandon_connection();
    isomer_mappings.world = {};
}

void join_job() {
    process.pid = getpid();
    if (bootstrap::was_launched()) memheap::StaticData::instance().share();
    on_exit([](int status, void* /*argument*/) { process.exit_status = status; }, nullptr);
}

void open_library(int thread_level) {
    if (process.depth++ > 0) {
        Job& job = library.load()->job;
        if (auto* messages = runtime::Messages::of(job.self)) messages->await_members(job.world());
        library.load()->thread_level = std::max(library.load()->thread_level, thread_level);
        job.init_again(thread_level);
        return publish_fast_paths();
    }
    Settings settings = read_settings();
    if (bootstrap::started_by_a_pe()) settings.profile.clear();  // The folder is that job's.
    try {
        hold_standard_descriptors();
        memheap::StaticData::instance().replace_closed_file();
        forget_parents_job();
        if (process.pid != getpid()) join_job();
        bootstrap::launcher().on_flush(follow_global_exit);
        bootstrap::launcher().set_finalized(false);
        open_to_calls = library = new Library(settings, thread_level);
    } catch (const Error& error) {
        fail("{}{}", error.what(), limits_nearby());
    }
    publish_fast_paths();
    process.seat = {bootstrap::launcher().my_pe(), bootstrap::launcher().n_pes()};
    bootstrap::launcher().set_started();
}

// After start_pes, finalizing is optional, so it must meet PEs that simply exit. Those run no more
// handlers, so only if there are none can messages lead to others.
void depart(Job& job, runtime::Messages* messages) {
    runtime::depart(job, messages);
    if (!process.by_start_pes || job.self.service == nullptr) return;
    if (job.world().highest(messages == nullptr ? 1 : 0) == 0 && messages != nullptr)
        messages->complete(job.world());
}

// After every PE has arrived.
void close_library() {
    library.load()->kernel_server.stop();
    notify([](Observer& o) { o.finish(); });
    std::unique_lock lock(teardown);
    if (runtime::exit_is_forced()) {
        lock.unlock();
        runtime::go_on_exiting();
    }
    open_to_calls = nullptr;
    const std::unique_ptr<Library> closing(library.exchange(nullptr));
    lock.unlock();
    publish_fast_paths();
    closing->observers.clear();
    if (closing->messages) closing->messages->stop_sending();
    closing->job.disconnect();
    process.depth = 0;
    process.by_start_pes = false;
}

// The program's other threads may be inside the library, so nothing can be freed.
[[noreturn]] void leave_under_threads(Library& current) {
    notify([](Observer& o) { o.finish(); });
    process.leaving = true;
    if (current.messages) current.messages->stop_sending();
    current.job.disconnect();
    bootstrap::disconnect();
    flush_streams();
    _exit(inspect::races::exit_status(EXIT_SUCCESS));
}

// The variables can only be moved while there is one thread, which is likeliest now.
[[gnu::constructor]] void on_load() {
    memheap::StaticData::prepare_for_forks();
    pthread_atfork(nullptr, nullptr, disown_library);
    end_with_the_programs_threads();
    runtime::watch_main_thread();
    if (!bootstrap::was_launched()) return;
    reporting({&core::loading, nullptr}, [] { memheap::StaticData::instance().share(); });
}

// Nothing of the program's is left to run, so the process may end here and lose nothing.
void finish_exit() {
    if (runtime::exit_is_forced()) conclude_global_exit();
    if (Library* current = library) {
        flush_streams();
        // A failed PE leaves at once, and the launcher ends the rest. A live transport's own exit
        // handlers would race with its progress thread.
        const bool failed = process.exit_status % 256 != 0;
        // A signal handler may have called exit while this thread held the transport's locks.
        const bool interrupted = core::current_call.routine != nullptr;
        if (current->job.self.paths.transport != nullptr && (failed || interrupted))
            _exit(process.exit_status);
        if (failed) return;

        // A global exit cuts a call's wait short, and then this runs again.
        after_destructors(finish_exit);
        core::current_call = {&core::exiting, nullptr};
        reporting(core::current_call, [&] {
            api::depart(current->job, nullptr);  // What its handlers use is gone.
            if (program_thread_count() > 1) leave_under_threads(*current);
            close_library();
        });
    }
    bootstrap::disconnect();
    if (const int status = inspect::races::exit_status(process.exit_status);
        status != process.exit_status) {
        flush_streams();
        _exit(status);
    }
}

// Runs after the program's exit handlers and static destructors, which may still call us.
[[gnu::destructor]] void on_unload() {
    if (process.pid == getpid()) after_destructors(finish_exit);
}

}  // namespace

void init(Call call) {
    int provided = 0;
    init_thread(call, SHMEM_THREAD_SERIALIZED, &provided);
}

int init_thread(Call call, int requested, int* provided) {
    return reporting(call, [&] {
        int for_gpus = requested & (SHMEM_DEVICE_HOST_INIT | SHMEM_DEVICE_KERNEL_INIT);
        const int level = requested & ~for_gpus;
        if (level < SHMEM_THREAD_SINGLE || level > SHMEM_THREAD_MULTIPLE) {
            fail(
                "requested {} is not a thread level: use SHMEM_THREAD_SINGLE, _FUNNELED, "
                "_SERIALIZED or _MULTIPLE",
                requested);
        }
        const std::lock_guard lock(process.mutex);
        open_library(level);
        if (for_gpus != 0 && !guarded(call, open_gpu_heap)) for_gpus = 0;
        if (provided != nullptr) *provided = library.load()->thread_level | for_gpus;
        return 0;
    });
}

void init_through_hub(const bootstrap::Ticket& ticket, bootstrap::Seat seat) {
    const std::lock_guard lock(process.mutex);
    try {
        if (process.depth > 0) fail("this process is already in a job: call shmem_finalize first");
        // shmem.h tells the compiler that these two never change.
        if (const auto [pe, n_pes] = process.seat;
            n_pes != 0 && (pe != seat.pe || n_pes != seat.n_pes))
            fail("this process has been PE {} of {}, and must be that in any later job", pe, n_pes);
        hold_standard_descriptors();
        forget_parents_job();
        memheap::StaticData::instance().replace_closed_file();
        memheap::StaticData::instance().share();
    } catch (const Error& error) {
        bootstrap::excuse_from_hub(ticket, seat, error.what());
        throw;
    }
    bootstrap::adopt(bootstrap::join_through_hub(bootstrap::enter_hub(ticket, seat), seat));
    const pid_t earlier = process.pid;
    if (earlier != getpid()) join_job();
    try {
        open_library(SHMEM_THREAD_SERIALIZED);
    } catch (const std::exception& error) {
        bootstrap::launcher().abort(bootstrap::Ending::mistake, EXIT_FAILURE, error.what());
        bootstrap::adopt(nullptr);
        process.depth = 0;
        process.pid = earlier;
        throw;
    }
}

void start_pes(Call call, int /*ignored*/) {
    if (library != nullptr) return;
    init(call);
    process.by_start_pes = true;
}

void finalize(Call call) {
    if (has_finalized()) return;
    const std::lock_guard lock(process.mutex);
    const bool last = process.depth == 1;
    guarded(call, [&](Job& job) {
        if (last && process.by_start_pes) return api::depart(job, runtime::Messages::of(job.self));
        begin_collective(job.world());
        if (last) job.contexts.quiet_all();
        job.barrier_all();
    });
    --process.depth;
    if (last) reporting(call, close_library);
}

void global_exit(Call call, int status) {
    if (is_forked_child()) std::exit(status);
    flush_streams();
    process.pid = getpid();
    reporting(call, [&] {
        bootstrap::launcher();
        lead_global_exit(inspect::races::exit_status(status));
    });
    __builtin_unreachable();
}

// What an exit handler releases goes with the job.
bool has_finalized() {
    return open_to_calls == nullptr && process.pid != 0 &&
           (library == nullptr || runtime::exit_is_forced());
}

bool is_starting() { return process.depth > 0 && library == nullptr; }

void report(const Call& call, const std::exception& error) noexcept {
    if (runtime::exit_is_forced()) runtime::go_on_exiting();
    while (process.leaving && call.caller != nullptr) pause();
    std::string text = fmt::format("{}: {}", call.routine->name, error.what());
    if (dynamic_cast<const Error*>(&error) == nullptr) text += limits_nearby();
    if (library != nullptr) notify([&](Observer& o) { o.explain(error, text); });
    inspect::add_caller(call, text);
    bootstrap::abort_job(text);
}

Library* admit() {
    runtime::exit_if_due();
    if (Library* current = library) return current;
    if (is_forked_child())
        fail("called in a child of fork, which is no PE: shmem_init would make it a job of one");
    if (has_finalized()) fail("called after the last shmem_finalize: call shmem_init again first");
    fail("called before shmem_init: call shmem_init or shmem_init_thread first");
}

}  // namespace isomer::api
