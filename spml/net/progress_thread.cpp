#include "spml/net/progress_thread.hpp"

#include <poll.h>

#include <algorithm>

#include "bootstrap/launcher.hpp"

namespace isomer::spml::net {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A held-back put, or a request to a PE that just left the library, waits for the next tick. Each
// tick interrupts a PE, so they grow further apart while it goes on using the network itself.
constexpr Clock::duration first_tick = 500us;
constexpr Clock::duration longest_tick = 2ms;
// For a link that has work queued, and no event to announce when it can go on.
constexpr Clock::duration retry = 20us;

// Silence is counted in checks, not by the clock, so suspending a whole job does not end it.
constexpr unsigned checks_per_timeout = 8;

}  // namespace

ProgressThread::ProgressThread(const Alarm& alarm, std::chrono::milliseconds link_timeout)
    : alarm_(alarm), link_timeout_(link_timeout), thread_([this] {
          pthread_setname_np(pthread_self(), "isomer-progress");
          try {
              run();
          } catch (const std::exception& error) {
              bootstrap::abort_job(error.what());
          }
      }) {}

ProgressThread::~ProgressThread() {
    stopping_ = true;
    alarm_.ring();
    thread_.join();
}

void ProgressThread::add(Port& port) {
    ports_.at(port_count_) = &port;
    ++port_count_;
    alarm_.ring();
}

void ProgressThread::run() {
    const Clock::duration check_period =
        link_timeout_ > 0ms ? Clock::duration(link_timeout_) / checks_per_timeout : 24h;
    auto next_check = Clock::now() + check_period;
    Clock::duration tick = first_tick;
    std::vector<pollfd> events;
    while (!stopping_) {
        if (Clock::now() >= next_check) {
            if (link_timeout_ > 0ms) check_links();
            next_check = Clock::now() + check_period;
        }

        Clock::duration pause = next_check - Clock::now();
        events = {{alarm_.descriptor(), POLLIN, 0}};
        for (Port* port : ports()) {
            switch (const auto attention = port->tend(); attention.when) {
                case Port::Attention::again: pause = 0s; break;
                case Port::Attention::soon: pause = std::min(pause, retry); break;
                case Port::Attention::at_next_tick: pause = std::min(pause, tick); break;
                case Port::Attention::when_readable:
                    events.push_back({attention.descriptor, POLLIN, 0});
            }
        }
        tick = pause == tick ? std::min(2 * tick, longest_tick) : first_tick;
        if (pause <= 0s) continue;

        const timespec timeout = {pause / 1s, pause % 1s / 1ns};
        ppoll(events.data(), events.size(), &timeout, nullptr);
        if (events[0].revents != 0) alarm_.reset();
    }
}

void ProgressThread::check_links() {
    for (Port* port : ports()) {
        if (const auto silent = port->check_streams(checks_per_timeout)) {
            bootstrap::abort_job(
                fmt::format("PE {} has not answered for {:g} s: the link to its host is down, or "
                            "it has been stopped (SHMEM_LINK_TIMEOUT sets this limit)",
                            *silent, std::chrono::duration<double>(link_timeout_).count()),
                EXIT_FAILURE, bootstrap::Ending::dead_link);
        }
    }
}

}  // namespace isomer::spml::net
