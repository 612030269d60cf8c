// Decides when a context's operations leave its backlog.
//
// A quiet sends everything. Until then a get stays, and a write leaves only because a peer may be
// waiting for it. Those that may be flags leave in waves. The newer one is, the likelier it is to
// go with its first wave; the rest go with the next. So a flag arrives well before its data. A
// delay uses up patience only if it runs out, so one that a quiet ends costs nothing.
#pragma once

#include <atomic>
#include <mutex>
#include <random>

#include "spml/shake/backlog.hpp"
#include "spml/shake/patience.hpp"

namespace isomer::spml::shake {

class Shaker;

class ShakenChannel final : public Channel {
public:
    ShakenChannel(Shaker& shaker, ChannelUse use, std::uint64_t seed);
    ShakenChannel(const ShakenChannel&) = delete;
    ShakenChannel& operator=(const ShakenChannel&) = delete;
    ~ShakenChannel() override;

    void put(Target dest, const void* source, std::size_t size, Completion completion) override;
    void get(void* dest, Target source, std::size_t size, Completion completion) override;
    void put_strided(Target dest, const void* source, const Strided& shape) override;
    void get_strided(void* dest, Target source, const Strided& shape) override;
    void atomic(Target dest, const Atomic& atomic, void* fetched, Completion completion) override;
    void put_signal(Target dest, const void* source, std::size_t size, Signals signals,
                    Completion completion) override;

    void fence() override;
    void quiet(Scope scope) override;
    void batch(int /*change*/) override {}

    // Whether the real route has yet to be given a write.
    bool busy() const { return busy_; }
    // Sends what is due. With no patience left, that is sooner for a thread that is `waiting`.
    void advance(bool waiting);
    // Passes on, without waiting for them, the operations to the PEs that are `chosen`.
    void release(FunctionRef<bool(int pe)> chosen);

private:
    struct Delay {
        Clock::time_point start;
        Clock::duration granted;  // Zero if there was no patience left.
    };

    Delay begin_delay(Patience& patience);
    bool runs_out(const Delay& delay, Patience& patience, bool waiting);
    bool holds(Operation::Role role) const;
    void submit(Operation operation);
    void stagger();
    bool send_wave(bool with_data);
    void update_busy();
    Clock::duration random_delay(Clock::duration mean);

    Shaker& shaker_;
    bool urgent_;
    bool is_a_contexts_;
    std::mutex mutex_;
    Backlog backlog_;
    std::minstd_rand random_;
    std::atomic<bool> busy_ = false;
    Delay wave_ = {};
    Delay data_ = {};
};

}  // namespace isomer::spml::shake
