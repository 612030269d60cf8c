#include "inspect/check/stacks.hpp"

#include <execinfo.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "base/standard_io.hpp"
#include "core/call.hpp"

namespace isomer::inspect::check {
namespace {

Trail asked_trail;
std::atomic<int> asked_thread = 0;  // Zero again once it has answered.
int crashing_pe = 0;

// Naming the lines allocates, which a damaged heap may never let finish. The alarm ends that.
void on_crash(int signal, siginfo_t* info, void* /*context*/) {
    constexpr unsigned seconds_to_report = 10;
    std::signal(SIGALRM, SIG_DFL);
    alarm(seconds_to_report);

    // Past the kernel's return from this handler lies the instruction itself.
    std::array<void*, 32> stack{};
    backtrace(stack.data(), stack.size() / 2);
    auto* first = std::ranges::find(stack.begin(), stack.begin() + stack.size() / 2,
                                    __builtin_return_address(0)) +
                  1;
    Trail trail;
    std::copy_n(first, trail.size(), trail.begin());
    trail[0] = static_cast<const char*>(trail[0]) + 1;

    const core::Call call = core::current_call;
    std::string text = fmt::format("isomer: PE {}: crashed: {}", crashing_pe, strsignal(signal));
    if ((signal == SIGSEGV || signal == SIGBUS) && info->si_code > 0)
        text += fmt::format(" at address {}", info->si_addr);
    if (call.routine != nullptr) text += fmt::format(", in {}", call.routine);
    std::vector<SourceLocation> calls = locate_calls(trail);
    if (calls[0].is_ours && call.caller != nullptr) calls = locate_calls(trail_from(call.caller));
    for (const SourceLocation& each : calls)
        text += (&each == calls.data() ? "\n  at " : "\n  from ") + each.text();
    say(text);
    raise(signal);  // The default action is back by now.
}

bool is_handled_by(int signal, void* handler) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    return reinterpret_cast<void*>(action.sa_handler) == handler;
}

}  // namespace

Trail trail_of_thread(int id, const void* return_address) {
    using namespace std::chrono_literals;
    struct sigaction action = {};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int /*signal*/) {
        if (asked_thread != gettid()) return;
        asked_trail = trail_from(asked_trail[0]);
        asked_thread = 0;
    };
    sigaction(SIGRTMAX, &action, nullptr);
    asked_trail = {return_address};
    asked_thread = id;
    syscall(SYS_tgkill, getpid(), id, SIGRTMAX);
    for (int nap = 0; nap < 100 && asked_thread != 0; ++nap) std::this_thread::sleep_for(1ms);
    return asked_thread.exchange(0) == 0 ? asked_trail : Trail{return_address};
}

CrashWatch::CrashWatch(int pe) {
    crashing_pe = pe;
    trail_from(nullptr);  // Loads the unwinder, which a signal handler must not.
    // So that this thread can report running out of stack. A handler may need it until the very
    // end.
    constexpr std::size_t stack_size = 1 << 20;
    if (stack_t stack = {};
        sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
        static char* const memory = new char[stack_size];
        stack = {.ss_sp = memory, .ss_flags = 0, .ss_size = stack_size};
        sigaltstack(&stack, nullptr);
    }
    struct sigaction action = {};
    action.sa_sigaction = on_crash;
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
        if (!is_handled_by(signal, reinterpret_cast<void*>(SIG_DFL))) continue;
        sigaction(signal, &action, nullptr);
        taken_.push_back(signal);
    }
}

CrashWatch::~CrashWatch() {
    for (const int signal : taken_) {
        if (is_handled_by(signal, reinterpret_cast<void*>(on_crash))) std::signal(signal, SIG_DFL);
    }
}

}  // namespace isomer::inspect::check
