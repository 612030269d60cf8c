#include "coll/fiber.hpp"

#include <csignal>

#include "base/cpu.hpp"
#include "base/error.hpp"

// ThreadSanitizer keeps a copy of each stack, and must be told which one is in use.
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define IF_SANITIZED(call) call
#else
#define IF_SANITIZED(call)
#endif

namespace isomer::coll {
namespace {

// Only what is touched costs memory. Links and PMIx are called on it too.
constexpr std::size_t stack_size = 1 * MiB;

}  // namespace

Fiber::Fiber(std::function<void()> body)
    : body_(std::move(body)),
      stack_(nullptr, stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK) {
    if (!stack_ || mprotect(stack_.start(), memheap::page_size(), PROT_NONE) != 0)
        fail_with_errno("could not map a stack for a non-blocking collective");
    getcontext(&inside_);
    inside_.uc_stack = {stack_.start(), 0, stack_size};
    // A thread of the library's may resume it, and those take none of the program's signals.
    sigfillset(&inside_.uc_sigmask);
    const auto address = reinterpret_cast<std::uint64_t>(this);
    makecontext(&inside_, reinterpret_cast<void (*)()>(enter), 2,
                static_cast<unsigned>(address >> 32), static_cast<unsigned>(address));
    IF_SANITIZED(sanitizers_inside_ = __tsan_create_fiber(0));
}

Fiber::~Fiber() { IF_SANITIZED(__tsan_destroy_fiber(sanitizers_inside_)); }

void Fiber::resume() {
    IF_SANITIZED(sanitizers_outside_ = __tsan_get_current_fiber());
    IF_SANITIZED(__tsan_switch_to_fiber(sanitizers_inside_, 0));
    swapcontext(&outside_, &inside_);
}

void Fiber::suspend() {
    IF_SANITIZED(__tsan_switch_to_fiber(sanitizers_outside_, 0));
    swapcontext(&inside_, &outside_);
}

// makecontext promises to pass only ints.
void Fiber::enter(unsigned high_half, unsigned low_half) {
    reinterpret_cast<Fiber*>(std::uint64_t{high_half} << 32 | low_half)->body_();
}

}  // namespace isomer::coll
