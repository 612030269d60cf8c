// Checking and profiling watch the program's calls through this interface. While there is any
// observer, no call takes a fast path, so the fast paths pay nothing for them.
#pragma once

#include <memory>
#include <vector>

#include "core/call.hpp"
#include "runtime/job.hpp"

namespace isomer::inspect {

// A put, get or atomic, with valid arguments, that is about to start.
struct Transfer {
    enum class Kind : std::uint8_t { put, get, atomic };

    Kind kind;
    int pe;  // In the world.
    const void* symmetric;
    const void* local;  // Null for an atomic.
    spml::Strided shape;

    std::size_t size() const { return shape.block * shape.count; }
};

// Methods are called by whichever thread made the call. They may throw Error to end the job.
class Observer {
public:
    virtual ~Observer() = default;

    virtual void enter(const core::Call& /*call*/) {}
    virtual void leave(const core::Call& /*call*/) {}
    virtual void transfer(const Transfer& /*transfer*/) {}
    // The argument of shmem_pcontrol.
    virtual void set_level(int /*level*/) {}
    // Collective: every PE has finished, and the job can still communicate.
    virtual void finish() {}
};

using Observers = std::vector<std::unique_ptr<Observer>>;

// Collective. Those that the job's settings ask for.
Observers make_observers(runtime::Job& job);

}  // namespace isomer::inspect
