// A link between threads of one process, which does the worst that spml/link.hpp allows. It reads
// buffers late, performs and delivers in any order, lets flushed writes stay out of sight, refuses
// registrations, and misses wake-ups. A breach of the contract by its caller ends the test.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <random>

#include "spml/link.hpp"

namespace isomer::simulated {

struct Conduct {
    std::uint32_t seed = 1;
    spml::LinkTraits traits = {
        .offloads_rma = true, .pins_pages = true, .has_atomics = true, .flush_shows_writes = false};
    double missed_wake_ups = 0;  // The share of messages that no descriptor announces.
    bool has_descriptor = true;
    std::size_t bytes_per_second = 0;  // If set, each endpoint works in order, at this rate.
};

class Worker;

// What all the links share. Everything in it is behind the mutex.
struct Wires {
    explicit Wires(const Conduct& its_conduct) : conduct(its_conduct), random(conduct.seed) {}

    std::unique_ptr<spml::Link> open_link(int pe);
    bool chance(double share) { return std::bernoulli_distribution(share)(random); }

    std::mutex mutex;
    const Conduct conduct;
    std::mt19937 random;
    std::vector<Worker*> workers;

    // For tests to set.
    std::function<bool(int pe, std::size_t pinned)> refuses = [](int, std::size_t) {
        return false;
    };
    std::function<bool(int pe)> is_stopped = [](int) { return false; };
    spml::Bytes read_only;

    // For tests to read.
    struct Pinned {
        int pe;
        spml::Bytes memory;
    };
    std::list<Pinned> pinned;
    std::size_t pinned_by(int pe) const;
    std::size_t messages = 0;
    std::size_t longest_message = 0;
    std::size_t native_operations = 0;
    std::size_t most_unfinished = 0;  // On any one endpoint.
};

}  // namespace isomer::simulated
