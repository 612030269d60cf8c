// Decides when a context's operations leave its backlog.
//
// They leave in waves, about a millisecond apart. The newer an operation, the likelier it is to go
// with its first wave; the rest go with the next. So a flag arrives well before its data.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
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

    // Whether the real route has yet to be given something.
    bool busy() const { return busy_; }
    // Sends the next wave if it is due. A thread that is `waiting` moves it earlier or later.
    void advance(bool waiting);
    // Passes on, without waiting for them, the operations to the PEs that are `chosen`.
    void release(FunctionRef<bool(int pe)> chosen);

private:
    void submit(Operation operation);
    void stagger();
    bool send_wave();
    void schedule_wave();
    void update_busy();
    Clock::duration affordable_delay();
    Clock::duration random_delay(Clock::duration mean);

    Shaker& shaker_;
    bool urgent_;
    std::mutex mutex_;
    Backlog backlog_;
    std::minstd_rand random_;
    std::atomic<bool> busy_ = false;
    Clock::time_point wave_due_;
    std::optional<Clock::time_point> awaited_wave_due_;  // Chosen when a thread first waits.
};

}  // namespace isomer::spml::shake
