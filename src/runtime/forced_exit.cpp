#include "runtime/forced_exit.hpp"

#include <sched.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <thread>

#include "base/threads.hpp"
#include "base/unsanitized.hpp"
#include "core/call.hpp"
#include "memheap/image.hpp"

namespace isomer::runtime {
namespace {

using namespace std::chrono_literals;

constexpr int exit_signal = SIGPWR;  // Programs have no use for it.
constexpr std::array crash_signals = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

// The exit begins after this, so that the other PEs have stopped. Otherwise a collective in one of
// our handlers could complete one that they are waiting in.
constexpr auto time_to_stop = 100ms;
// For this long the main thread exits only if a signal finds it at a safe place. For as long again
// it exits wherever it is, and then another thread exits instead.
constexpr auto time_to_catch = 300ms;

std::atomic<bool> forced = false;
std::atomic<int> forced_status = 0;
std::atomic<pid_t> exiting_thread = 0;
std::atomic<const core::Call*> exiting_threads_call = nullptr;
std::atomic<bool> exit_anywhere = false;  // The next signal takes effect wherever it lands.
const std::vector<memheap::ImageRange>* programs_code = nullptr;

// One thread runs the exit. Says whether it is this one.
bool claim_exit() {
    pid_t holder = 0;
    if (!exiting_thread.compare_exchange_strong(holder, gettid()) && holder != gettid())
        return false;
    exiting_threads_call = &core::current_call;
    return true;
}

void claim_exit_or_stop() {
    while (!claim_exit()) pause();
}

struct Interrupted {
    const std::byte* instruction;
    bool slept;  // In a system call, which now fails.
};

Interrupted place_of([[maybe_unused]] const mcontext_t& registers) {
#if defined(__x86_64__)
    return {reinterpret_cast<std::byte*>(registers.gregs[REG_RIP]),
            registers.gregs[REG_RAX] == -EINTR};
#elif defined(__aarch64__)
    return {reinterpret_cast<std::byte*>(registers.pc),
            static_cast<long>(registers.regs[0]) == -EINTR};
#else
    return {nullptr, false};
#endif
}

// A wait that sees traffic never sleeps, and the exit's own questions are traffic.
bool is_yielding(const Interrupted& place) {
    constexpr std::uintptr_t up_to_the_system_call = 16;
    return reinterpret_cast<std::uintptr_t>(place.instruction) -
               reinterpret_cast<std::uintptr_t>(&sched_yield) <
           up_to_the_system_call;
}

// Safe places are the program's own code and a system call that sleeps or yields. In a library the
// thread may hold the allocator's lock or a port's, or have half written a buffer. Once the exit is
// running, only a handler that sleeps inside one of our routines is abandoned.
void on_exit_signal(int /*signal*/, siginfo_t* /*info*/, void* context) {
    const Interrupted place = place_of(static_cast<ucontext_t*>(context)->uc_mcontext);
    const auto holds_it = [&](const memheap::ImageRange& range) {
        return range.start <= place.instruction && place.instruction < range.start + range.size;
    };
    const bool safe = exiting_thread == 0 ? place.slept || is_yielding(place) ||
                                                std::ranges::any_of(*programs_code, holds_it)
                                          : place.slept && core::current_call.routine != nullptr;
    if (exit_anywhere.exchange(false) || safe) go_on_exiting();
}

// The status that the job was given must survive whatever the handlers pull from under a thread.
void catch_signals() {
    programs_code = new std::vector(memheap::read_image().constants);
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = on_exit_signal;
    sigaction(exit_signal, &action, nullptr);
    action.sa_sigaction = [](int, siginfo_t*, void*) { go_on_exiting(); };
    for (const int signal : crash_signals) sigaction(signal, &action, nullptr);
}

void supervise_exit(void (*time_is_up)()) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    const auto elapsed = [&] { return Clock::now() - start; };
    for (; exiting_thread == 0 && elapsed() < 2 * time_to_catch; usleep(200)) {
        exit_anywhere = elapsed() > time_to_catch;
        // ThreadSanitizer would report each free in an exit from a signal handler.
        if (!only_the_program_is_sanitized()) tgkill(getpid(), getpid(), exit_signal);
    }
    exit_anywhere = false;
    // The main thread blocks signals, or has ended.
    if (exiting_thread == 0) {
        std::thread([] {
            const Unsanitized hidden;
            go_on_exiting();
        }).detach();
    }

    for (; elapsed() < time_to_exit; std::this_thread::sleep_for(5ms)) {
        const core::Call* call = exiting_threads_call;
        const bool overdue = elapsed() > time_to_exit - 1s;
        if (call == nullptr) continue;
        if (!overdue && __atomic_load_n(&call->routine, __ATOMIC_RELAXED) == nullptr) continue;
        exit_anywhere = overdue;
        tgkill(getpid(), exiting_thread, exit_signal);
        if (overdue) std::this_thread::sleep_for(200ms);
    }
    time_is_up();
}

}  // namespace

// The first thing that exit does is to destroy its thread's variables.
void watch_main_thread() {
    struct ClaimOnExit {
        ~ClaimOnExit() { claim_exit_or_stop(); }
    };
    if (gettid() == getpid()) thread_local const ClaimOnExit claim;
}

void volunteer_to_exit() {
    __atomic_store_n(&core::current_call.routine, nullptr, __ATOMIC_RELAXED);
    claim_exit();
}

void force_exit(int status, void (*time_is_up)()) {
    if (forced.exchange(true)) return;
    forced_status = status;
    catch_signals();
    const LibraryThreadScope not_the_programs;
    std::thread(supervise_exit, time_is_up).detach();
}

bool exit_is_forced() { return forced; }

void exit_if_due() {
    if (forced && exiting_thread == 0 && gettid() == getpid()) go_on_exiting();
}

void go_on_exiting() {
    static std::atomic<bool> has_waited = false;
    volunteer_to_exit();
    claim_exit_or_stop();
    if (!has_waited.exchange(true)) std::this_thread::sleep_for(time_to_stop);
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, exit_signal);
    for (const int signal : crash_signals) sigaddset(&ours, signal);
    pthread_sigmask(SIG_UNBLOCK, &ours, nullptr);
    std::exit(forced_status);
}

}  // namespace isomer::runtime
