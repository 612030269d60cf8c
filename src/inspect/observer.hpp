// Checking and profiling watch the program's calls through this interface. While there is any
// observer, no call takes an inlined fast path, so those pay nothing for them.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/call.hpp"
#include "core/conditions.hpp"
#include "runtime/job.hpp"

namespace isomer::inspect {

namespace profile {
class Recorder;
}

// A put, get or atomic, with valid arguments, that is about to start.
struct Transfer {
    enum class Kind : std::uint8_t { put, get, atomic };

    Kind kind;
    int pe;  // In the world.
    const void* symmetric;
    const void* local;  // For an atomic, null unless it fetches without blocking.
    spml::Strided shape;
    const core::Context* context = nullptr;
    spml::Completion completion = spml::Completion::on_return;
    spml::AtomicOp op = spml::AtomicOp::set;
    bool fetches = false;
    const void* signal = nullptr;  // On both halves of a put-with-signal.

    std::size_t size() const { return shape.block * shape.count; }
};

// An active message or reply, with valid arguments, that is about to be sent.
struct Message {
    int pe;
    const void* source;
    std::size_t size;            // Of the payload.
    const void* dest = nullptr;  // Null unless it is a long one.
};

// The memory that an argument names: `count` blocks, `stride` bytes apart. It may be empty.
struct Area {
    const char* name = nullptr;
    const void* start = nullptr;
    std::size_t block = 0;
    std::size_t count = 1;
    std::ptrdiff_t stride = 0;
};

// A collective call that is about to start, allocation and team management included. Every member
// is told of it, so an observer may take steps of its own on the group.
struct Collective {
    struct Argument {
        const char* name = nullptr;  // Null for an unused entry.
        std::int64_t value = 0;

        Argument() = default;
        Argument(const char* its_name, std::integral auto its_value)
            : name(its_name), value(static_cast<std::int64_t>(its_value)) {}
    };
    enum class Overlap : std::uint8_t { any, in_place, none };

    coll::Group& group;
    std::array<Argument, 3> arguments = {};  // Those that all members must pass alike.
    std::size_t size = 0;                    // The bytes that this PE contributes.
    Area dest = {};                          // Neither area has been validated yet.
    Area source = {};
    Overlap overlap = Overlap::any;  // What is allowed between them.
    bool ragged = false;  // Members contribute different sizes, so dest's is not yet known.
};

// Methods are called by whichever thread made the call. They may throw Error to end the job.
class Observer {
public:
    virtual ~Observer() = default;

    virtual void enter(const core::Call& /*call*/) {}
    virtual void leave(const core::Call& /*call*/) {}
    virtual void transfer(const Transfer& /*transfer*/) {}
    // A lone observer is first asked about each contiguous transfer on the default context that can
    // take the fast path, as it does if it is let pass. `local` is null for an atomic.
    virtual bool lets_pass(core::Call /*call*/, const void* /*symmetric*/, const void* /*local*/,
                           std::size_t /*size*/) {
        return false;
    }
    // If a lone observer has one, the fast paths count their calls in it themselves.
    virtual profile::Recorder* recorder() { return nullptr; }
    virtual void collective(const Collective& /*collective*/) {}
    // A non-blocking collective, instead of `collective`: no step may be taken on the group. Its
    // areas are valid. `request` names it until the program is told that it has `completed`.
    virtual void started(const Collective& /*collective*/, const void* /*request*/) {}
    virtual void completed(const void* /*request*/) {}
    // Comes with `started`. Gives steps to take just before the collective's own: later, on any
    // thread, and on another group of the same members.
    using Steps = std::function<void(coll::Group&)>;
    virtual Steps steps_before(const Collective& /*collective*/) { return {}; }
    virtual void sending(const Message& /*message*/) {}
    // Around the handler of a request or reply from `pe`.
    virtual void handling(int /*pe*/) {}
    virtual void handled() {}
    // The program's own fence or quiet, about to start. `pe` is -1 for all.
    virtual void fence(const core::Context& /*context*/) {}
    virtual void quiet(const core::Context& /*context*/, int /*pe*/) {}
    // Comes before an active set's `collective`, and before the members first meet.
    virtual void use_psync(const long* /*psync*/) {}
    // A collective was given SHMEM_TEAM_INVALID, and will return at once.
    virtual void use_invalid_team() {}
    // Any but the default one. The handle has not been validated yet.
    virtual void use_context(shmem_ctx_t /*ctx*/) {}
    // Symmetric memory that the call uses, and that no other event names.
    virtual void use_memory(const Area& /*area*/) {}
    virtual void require_apart(const Area& /*one*/, const Area& /*other*/) {}
    // A wait or a test. `indices` is null unless the routine has that argument.
    virtual void watch(const core::Conditions& /*conditions*/, const std::size_t* /*indices*/) {}
    // The call has read this PE's variable, and found what it was looking for.
    virtual void saw(const void* /*variable*/, std::size_t /*size*/) {}

    virtual void allocated(const void* /*block*/, std::size_t /*size*/) {}
    virtual void released(const void* /*block*/) {}
    // The program asks to free or resize `block`, which has not been validated yet.
    virtual void releasing(const void* /*block*/) {}
    // A space is about to be destroyed, with all that is allocated in it.
    virtual void removing(const memheap::Segment& /*segment*/) {}
    // Of a team, a context or a space.
    virtual void destroyed(const void* /*handle*/) {}
    virtual void locked(const long* /*lock*/) {}
    virtual void unlocking(const long* /*lock*/) {}

    // shmem_ptr has given out an address.
    virtual void lending() {}
    virtual void ignore_races(const void* /*start*/, std::size_t /*size*/) {}
    // `name` is null for none.
    virtual void begin_phase(const char* /*name*/) {}

    // An error is about to end the job. May add to its message.
    virtual void explain(const std::exception& /*error*/, std::string& /*message*/) {}
    // The argument of shmem_pcontrol.
    virtual void set_level(int /*level*/) {}
    // Collective: every PE has finished, and the job can still communicate.
    virtual void finish() {}
};

using Observers = std::vector<std::unique_ptr<Observer>>;

// Collective. Those that the job's settings ask for.
Observers make_observers(runtime::Job& job);

}  // namespace isomer::inspect
