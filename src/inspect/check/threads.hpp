// What the checker keeps for each of the program's threads.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "base/cpu.hpp"
#include "inspect/check/objects.hpp"

namespace isomer::inspect::check {

class alignas(cache_line) Thread {
public:
    // A call that is over at once.
    void pass(const core::Call& call) {
        routine_.store(call.routine, std::memory_order_relaxed);
        caller_.store(call.caller, std::memory_order_relaxed);
    }
    void enter(const core::Call& call) {
        pass(call);
        inside_.store(true, std::memory_order_relaxed);
    }
    void leave() { inside_.store(false, std::memory_order_relaxed); }

    // Any thread may ask these two.
    core::Call latest_call() const;
    bool is_inside() const { return inside_; }

    // Where this thread remembers that `ctx` is a handle.
    shmem_ctx_t& known_context(shmem_ctx_t ctx) {
        return contexts_[reinterpret_cast<std::uintptr_t>(ctx) / cache_line % contexts_.size()];
    }

    Objects::Cache objects;
    const long* psync = nullptr;  // Of the active-set collective that it is entering.

private:
    std::atomic<const char*> routine_ = nullptr;
    std::atomic<const void*> caller_ = nullptr;
    std::atomic<bool> inside_ = false;
    std::array<shmem_ctx_t, 31> contexts_{};
};

class Threads {
public:
    struct Sighting {
        int id;           // The kernel's.
        core::Call call;  // The latest.
        bool inside;
    };

    Thread& mine() { return current.owner == serial_ ? *current.thread : enrol(); }
    // The live threads that have called the library.
    std::vector<Sighting> sightings() const;

private:
    // It has no destructor, because exit handlers call the library after those have run.
    struct Current {
        std::uint64_t owner;
        Thread* thread;
    };
    [[gnu::tls_model("initial-exec")]] static inline thread_local Current current = {};
    static inline std::uint64_t serials = 0;

    Thread& enrol();

    std::uint64_t serial_ = ++serials;  // Tells this object from those of earlier inits.
    mutable std::mutex mutex_;
    std::map<int, Thread> threads_;
};

}  // namespace isomer::inspect::check
